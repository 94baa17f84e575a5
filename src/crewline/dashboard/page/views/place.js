// Keeping a reader's place in a thread while messages are added above and below.

const NEAR_THE_END = 80

const places = new Map()

// The properties for the scrolling element. At its end it follows what comes.
export function keepingPlace(key) {
  const onscroll = ({ target }) => {
    const isAtEnd = target.scrollHeight - target.scrollTop - target.clientHeight < NEAR_THE_END
    const isInView = (each) => each.offsetTop + each.offsetHeight > target.scrollTop
    const top = [...target.querySelectorAll('[data-id]')].find(isInView)
    if (top) places.set(key, isAtEnd ? null : [top.dataset.id, top.offsetTop - target.scrollTop])
  }
  const after = (element) => {
    // By then it is in the document, and the browser has not yet painted.
    queueMicrotask(() => {
      const all = element.querySelectorAll('[data-id]')
      const last = `${all.length} ${all[0]?.dataset.id}`
      if (element.dataset.shown === last) return
      element.dataset.shown = last
      const [id, offset] = places.get(key) ?? []
      const anchor = [...all].find((each) => each.dataset.id === id)
      element.scrollTop = anchor ? anchor.offsetTop - offset : element.scrollHeight
    })
  }
  return { onscroll, after }
}
