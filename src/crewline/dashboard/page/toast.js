// One line that says how an action went. A refusal stays until it is dismissed, or the next is done.

import { h, render } from './dom.js'

const SHOWN_MS = 5000
let timer

export function toast(text, verdict) {
  const isRefusal = Boolean(verdict)
  const element = document.getElementById('toast')
  const parent = document.querySelector('dialog[open]') ?? document.body // all else is inert
  parent.append(element)
  const dismiss = h('button.quiet', { onclick: hideToast }, 'Dismiss')
  element.dataset.refused = isRefusal
  element.showPopover()
  render(element, [h('span', isRefusal && h('b', `${verdict} `), text), isRefusal && dismiss])
  clearTimeout(timer)
  if (!isRefusal) timer = setTimeout(hideToast, SHOWN_MS)
}

export const hideToast = () => document.getElementById('toast').hidePopover()

// When the panel that it was in has closed.
export function keepToast() {
  const element = document.getElementById('toast')
  const wasShown = element.matches(':popover-open')
  document.body.append(element)
  if (wasShown) element.showPopover()
}
