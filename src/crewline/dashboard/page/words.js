// Numbers, times and states as people read them.

import { now } from './live.js'

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })
const TIME = new Intl.DateTimeFormat([], { timeStyle: 'short' })
const DATE = new Intl.DateTimeFormat([], { month: 'short', day: 'numeric' })

export const compact = (number) => COMPACT.format(number).replace('K', 'k')

export const counted = (number, noun) =>
  `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`

export const spaced = (word) => word.replaceAll('_', ' ')

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1)

export const person = (name) => (name === 'human' ? 'you' : name)

export function duration(seconds) {
  const minutes = Math.max(0, Math.round(seconds / 60))
  if (minutes < 60) return `${minutes} min`
  if (minutes < 180 && minutes % 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)} h` : `${Math.round(minutes / 1440)} d`
}

export const ago = (at) => (now() - at < 45 ? 'just now' : `${duration(now() - at)} ago`)

export function clock(at) {
  const date = new Date(at * 1000)
  if (Number.isNaN(date.getTime())) return 'an unknown time'
  const isToday = date.toDateString() === new Date().toDateString()
  return isToday ? TIME.format(date) : `${DATE.format(date)}, ${TIME.format(date)}`
}

// By this browser's clock, since the hub may be in another time zone.
export function nextAt(time) {
  if (!time) return ''
  const date = new Date(now() * 1000)
  date.setHours(...time.split(':').map(Number), 0, 0)
  if (date <= now() * 1000) date.setDate(date.getDate() + 1)
  return date.toISOString()
}

export const forPerson = ({ resume_at: at }) =>
  at ? `needs a person, may go on at ${clock(at)}` : 'needs a person'

// An unknown price is never shown as 0.
export function price({ dollars, unpriced_tokens }) {
  if (unpriced_tokens && !dollars) return 'price unknown'
  return `$${dollars.toFixed(2)}${unpriced_tokens ? '+' : ''}`
}

export function receipts({ receipts }) {
  const line = ({ recipient, state, detail }) => `${recipient}: ${detail || state}`
  return receipts.length ? `Sent. ${receipts.slice(0, 3).map(line).join('. ')}.` : 'Sent.'
}
