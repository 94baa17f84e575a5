// An agent's questions as a form. Free text is always allowed.

import { h } from '../dom.js'
import { act } from '../live.js'
import { field, form } from '../parts.js'

export function questionnaire({ id, agent, questions }) {
  const answer = (answers) => act('answer', { id, answers }, `Answered ${agent}.`)
  const submit = (fields) =>
    answer(questions.map((_, place) => fields.getAll(place).filter(Boolean).join('; ')))
  const send = h('button', 'Answer')
  const [only] = questions
  if (questions.length > 1 || only.multiple) {
    return form('.questions', submit, questions.map(group), h('.row', send))
  }
  const button = (option) =>
    h('button.option', { type: 'button', onclick: () => answer([option]) }, option)
  return form(
    '.questions',
    submit,
    h('p.ask.prose', only.text),
    h(
      '.row',
      only.options.map(button),
      h('.row.rest', freeText(only, 0, { required: true }), send),
    ),
  )
}

function group(question, place) {
  const type = question.multiple ? 'checkbox' : 'radio'
  const box = (option) =>
    h('label.option', h('input', { type, name: String(place), value: option }), option)
  return h(
    'fieldset',
    h('legend.ask.prose', question.text),
    h('.row', question.options.map(box), freeText(question, place)),
  )
}

const freeText = ({ options }, place, props) =>
  field(String(place), options.length ? 'Or in your own words' : 'Your answer', props)
