// An agent's questions as a form. An answer goes as exact options and text, and is never read.

import { doing, field, form, send } from '../controls.js'
import { h } from '../dom.js'
import { act } from '../live.js'

export function questionnaire({ id, agent, questions }, scope) {
  const answer = (choices) =>
    act('answer', { id, choices }, { ...scope, done: `Answered ${agent}.` })
  const chosen = (values) =>
    questions.map(({ options }, place) => ({
      options: (values[`options ${place}`] ?? []).map((each) => options[each]),
      text: values[`words ${place}`],
    }))
  const lacking = (values) => {
    const place = chosen(values).findIndex(({ options, text }) => !options.length && !text.trim())
    return place < 0 ? null : `words ${place}`
  }
  const terms = {
    name: `answer ${id}`,
    about: `An answer to ${agent}`,
    project: scope.project,
    look: '.questions',
    submit: (values) => answer(chosen(values)),
    lacking,
  }
  const [only] = questions
  if (questions.length > 1 || only.multiple) {
    return form(terms, (values, edit) => [
      questions.map((each, place) => group(each, place, values, edit)),
      h('.row', send('Answer')),
    ])
  }
  return form(terms, (values) => {
    const disabled = hasWords(values, 0)
    const option = (text) =>
      doing(text, () => answer([{ options: [text] }]), { look: '.option', disabled })
    return [
      h('p.ask.prose', only.text),
      h('.row', only.options.map(option), h('.row.rest', ownWords(only, 0), send('Answer'))),
      disabled && only.options.length > 0 && inPlaceOfOptions(),
    ]
  })
}

const hasWords = (values, place) => Boolean(values[`words ${place}`]?.trim())

const inPlaceOfOptions = () => h('small', 'Your words go alone. Clear them to choose an option.')

function group(question, place, values, edit) {
  const name = `options ${place}`
  const { multiple } = question
  const disabled = !multiple && hasWords(values, place)
  const box = (option, number) => {
    const value = String(number)
    const untick = !multiple && values[name]?.includes(value) ? () => edit(name, []) : null
    const props = { type: multiple ? 'checkbox' : 'radio', name, value, disabled, onclick: untick }
    return h('label.option', h('input', props), option)
  }
  // It runs before the form has stored the words, which the next drawing would then wipe.
  const oninput = ({ target }) => {
    if (multiple || !target.value.trim()) return
    edit(target.name, target.value)
    edit(name, [])
  }
  return h(
    'fieldset',
    h('legend.ask.prose', question.text),
    h('.row', question.options.map(box), ownWords(question, place, { oninput })),
    disabled && question.options.length > 0 && inPlaceOfOptions(),
  )
}

function ownWords({ options, multiple }, place, props) {
  const label = multiple ? 'And in your own words' : 'Or in your own words'
  return field(`words ${place}`, options.length ? label : 'Your answer', props)
}
