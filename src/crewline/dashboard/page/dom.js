// Describing elements, and bringing the document in line with a description.
// Strings only ever become text nodes. An element that stays keeps its focus and what was typed.

const SVG_TAGS = new Set(['svg', 'path', 'rect', 'circle'])
// These would reorder or hide what is around them, as in a command that asks for permission.
const DECEPTIVE =
  /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu
const LIVE = new Set(['value', 'checked', 'selected'])

const described = new WeakMap()

// h('a.card', { href }, 'text', [more]). Empty children are left out; `key` names a child.
// With `same`, the children are a function, which is called only when `same` has changed.
export function h(selector, ...rest) {
  const hasProps = rest[0]?.constructor === Object && !rest[0].selector
  const props = hasProps ? rest.shift() : {}
  return { selector, props, children: rest }
}

export function render(parent, children) {
  const before = new Map([...parent.childNodes].map((node) => [described.get(node)?.name, node]))
  const wanted = named(children)
  const names = new Set(wanted.map((each) => each.name))
  for (const node of [...parent.childNodes])
    if (!names.has(described.get(node)?.name)) node.remove()
  let next = parent.firstChild
  for (const description of wanted) {
    const node = before.get(description.name) ?? create(description)
    if (node === next) next = next.nextSibling
    else parent.insertBefore(node, next)
    update(node, description)
  }
}

function named(children) {
  const seen = new Map()
  const present = [children].flat(Infinity).filter((child) => child || child === 0)
  return present.map((child) => {
    const description = child.selector ? child : { text: String(child) }
    const kind = `${child.selector} ${child.props?.key}`
    seen.set(kind, (seen.get(kind) ?? 0) + 1)
    return { ...description, name: `${kind} ${seen.get(kind)}` }
  })
}

function create({ selector }) {
  if (!selector) return document.createTextNode('')
  const [tag, ...classes] = selector.split('.')
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag || 'div')
  if (classes.length) element.classList.add(...classes)
  return element
}

function update(node, description) {
  const former = described.get(node)
  described.set(node, description)
  if (!description.selector) {
    if (former?.text !== description.text) node.data = description.text.replace(DECEPTIVE, spelled)
    return
  }
  const { props, children } = description
  if (props.same === undefined) render(node, children)
  else if (props.same !== former?.props.same) render(node, children[0]())
  for (const name of Object.keys({ ...former?.props, ...props })) {
    if (props[name] !== former?.props[name]) set(node, name, props[name])
  }
  props.after?.(node, !former)
}

function set(element, name, value) {
  if (['key', 'after', 'same'].includes(name)) return
  if (name.startsWith('--')) element.style.setProperty(name, value ?? '')
  // A handler's result is dropped, since `false` would cancel the event.
  else if (name.startsWith('on')) element[name] = value ? (event) => void value(event) : null
  else if (LIVE.has(name)) element[name] = value ?? ''
  else if (value === undefined || value === null || value === false) element.removeAttribute(name)
  else element.setAttribute(name, value === true && !name.startsWith('aria-') ? '' : value)
}

const spelled = (character) => `\\u{${character.codePointAt(0).toString(16)}}`
