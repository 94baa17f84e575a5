// Buttons and forms. Each acts once, on what was seen, and keeps what was typed.

import { h } from './dom.js'
import { draft, keep } from './drafts.js'
import { project } from './line.js'
import { act, choice, redraw } from './live.js'

const SETTLING_MS = 500

const places = new WeakMap()
const timers = new WeakMap()

// After each drawing. What has just come under the pointer takes no click for a moment, so that the
// second half of a double tap can't settle the next card.
export function settleWhatMoved() {
  const all = [...document.querySelectorAll('.need, .deed:not(.need *)')]
  for (const [element, place] of all.map((each) => [each, placeOf(each)])) {
    if (places.get(element) !== place) settle(element)
    places.set(element, place)
  }
}

function placeOf(element) {
  let [left, top] = [0, 0]
  for (let each = element; each; each = each.offsetParent) {
    left += each.offsetLeft
    top += each.offsetTop
  }
  return `${left} ${top} ${element.dataset.version}`
}

function settle(element) {
  element.dataset.settling = ''
  clearTimeout(timers.get(element))
  timers.set(
    element,
    setTimeout(() => delete element.dataset.settling, SETTLING_MS),
  )
}

async function busy(element, pressed, work) {
  const whole = element.closest('.need') ?? element
  if (whole.ariaBusy) return
  whole.ariaBusy = true
  try {
    await work()
  } finally {
    whole.ariaBusy = null
    if (pressed) settle(pressed)
  }
}

// A button that runs `work`. With a `warning`, it asks first.
export function doing(label, work, { warning, look = '', ...props } = {}) {
  const onclick = ({ currentTarget: pressed }) =>
    (!warning || confirm(warning)) && busy(pressed, pressed, work)
  return h(`button.deed${look}`, { type: 'button', key: label, onclick, ...props }, label)
}

// A button for one operation. The other options are those of `act`.
export const deed = (label, operation, args, { warning, look, ...options } = {}) =>
  doing(label, () => act(operation, args, options), { warning, look })

const isTick = (control) => ['checkbox', 'radio'].includes(control.type)

const controlsOf = (form) =>
  [...form.elements].filter((each) => each.name && !['submit', 'file'].includes(each.type))

// A text for each field that is typed in, and for ticks and menus a list of what is chosen.
function valuesOf(form) {
  const values = {}
  for (const control of controlsOf(form)) {
    if (control.options) values[control.name] = [control.value]
    else if (!isTick(control)) values[control.name] = control.value
    else (values[control.name] ??= []).push(...(control.checked ? [control.value] : []))
  }
  return values
}

function show(form, values, fault) {
  for (const control of controlsOf(form)) {
    const value = values[control.name]
    control.ariaInvalid = control.name === fault ? 'true' : null
    if (isTick(control)) control.checked = value?.includes(control.value) ?? false
    else if (control.options) {
      const place = [...control.options].findIndex((option) => option.value === value?.[0])
      control.selectedIndex = Math.max(0, place)
    } else if (control.value !== (value ?? '')) control.value = value ?? ''
  }
}

// What was typed while `sent` was on its way.
function typedSince(sent, now) {
  const rest = (name, text) =>
    text.startsWith(sent[name]) ? text.slice(sent[name].length).trimStart() : text
  const texts = Object.entries(now).filter(([name, each]) => each.trim && name in sent)
  return Object.fromEntries(
    texts.map(([name, text]) => [name, rest(name, text)]).filter(([, text]) => text),
  )
}

export const draftKey = (name, where = project) => `${where} ${name}`

// `submit` gets the values, and gives whether it was done. `view` gets the values so far, and the
// means to edit one. `lacking` names a field that must be filled in first.
export function form(options, view) {
  const { name, about, look = '.row', initial = {}, lacking = () => null, submit } = options
  const key = draftKey(name, options.project)
  const [fault, setFault] = choice(`fault ${key}`, '')
  const put = (field, value) => keep(key, about, { ...draft(key), [field]: value })
  const edit = (field, value) => {
    const { [field]: _, ...rest } = draft(key)
    keep(key, about, value === null ? rest : { ...rest, [field]: value })
    redraw()
  }
  const oninput = ({ target, currentTarget }) => {
    if (!controlsOf(currentTarget).includes(target)) return
    const [before, value] = [draft(key)[target.name], valuesOf(currentTarget)[target.name]]
    put(target.name, value)
    const isTyping = !isTick(target) && !target.options && before?.trim() && value.trim()
    if (fault || !isTyping) setFault('')
  }
  const onsubmit = (event) => {
    event.preventDefault()
    const { target, submitter } = event
    const values = valuesOf(target)
    const isBlank = (each) => each.required && !each.value.trim()
    const missing = controlsOf(target).find(isBlank)?.name ?? lacking(values)
    if (missing) {
      controlsOf(target)
        .find((each) => each.name === missing)
        .focus()
      return setFault(missing)
    }
    busy(target, submitter, async () => {
      if (await submit(values, submitter?.value)) keep(key, about, typedSince(values, draft(key)))
      redraw()
    })
  }
  const current = () => ({ ...initial, ...draft(key) })
  const after = (element) => show(element, current(), fault)
  return h(
    `form${look}`,
    { key, novalidate: true, oninput, onsubmit, after },
    view(current(), edit),
    fault && h('p.fault', { role: 'alert' }, 'Fill in what is marked first.'),
  )
}

export const field = (name, label, props) =>
  h('input', { name, placeholder: label, 'aria-label': label, autocomplete: 'off', ...props })

// Enter sends it where there is a keyboard.
export function writing(label, props) {
  const onkeydown = (event) => {
    const hasKeyboard = matchMedia('(pointer: fine)').matches
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing || !hasKeyboard) return
    event.preventDefault()
    event.target.form.requestSubmit()
  }
  return passage('text', label, { rows: 1, required: true, onkeydown, ...props })
}

export const passage = (name, label, props) =>
  h('textarea', { name, placeholder: label, 'aria-label': label, ...props })

// For a form whose fields may start out filled, where a placeholder would not show.
export const labelled = (label, control, hint) =>
  h('label.labelled', h('span', label), control, hint && h('small', hint))

export const input = (name, label, props, hint) =>
  labelled(label, h('input', { name, autocomplete: 'off', 'aria-label': label, ...props }), hint)

export const tick = (name, label, value = 'on', props = {}) =>
  h('label.tick', { key: value }, h('input', { type: 'checkbox', name, value, ...props }), label)

export const menu = (name, label, pairs) =>
  h('select', { name, 'aria-label': label }, options(pairs))

export const send = (label, look = '', value = '') => h(`button${look}`, { value }, label)

export const lines = (text) =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)

// A setting that changes at once. If the hub refuses, it goes back to what it was.
export function setting(label, value, pairs, change) {
  const onchange = async ({ target }) => {
    if (!(await change(target.value))) target.value = value
  }
  return h('select', { value, onchange, 'aria-label': label }, options(pairs))
}

export const options = (pairs) =>
  pairs.map(([value, text]) => h('option', { key: value, value }, text))

// A filter whose words count once the typing has paused.
export function filter(name, label) {
  const [words, setWords] = choice(name, '')
  const oninput = ({ target }) => {
    clearTimeout(timers.get(target))
    timers.set(
      target,
      setTimeout(() => setWords(target.value.trim()), 200),
    )
  }
  const after = (element, isNew) => isNew && (element.value = words)
  return [words, field('search', label, { type: 'search', oninput, after })]
}
