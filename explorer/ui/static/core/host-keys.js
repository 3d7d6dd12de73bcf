// Which keys reach the page around the view. Chords such as Ctrl+S and Shift+Enter do. Bare keys do not, because
// JupyterLab would take `d d` to mean "delete this cell".

const SUPPRESS = "data-lm-suppress-shortcuts";

export function isForHost(/** @type {KeyboardEvent} */ { key, ctrlKey, metaKey, altKey, shiftKey }) {
  return ctrlKey || metaKey || altKey || (shiftKey && key === "Enter") || /^F\d+$/.test(key);
}

/** `holder` is the element that the page sees, and `root` the view inside it. */
export function shareKeys(/** @type {HTMLElement} */ holder, /** @type {HTMLElement} */ root) {
  const suppress = (/** @type {KeyboardEvent} */ event) => holder.toggleAttribute(SUPPRESS, !isForHost(event));
  holder.toggleAttribute(SUPPRESS, true);
  for (const type of /** @type {const} */ (["keydown", "keypress", "keyup"])) {
    root.addEventListener(type, suppress, { capture: true });
    root.addEventListener(type, (event) => isForHost(event) || event.stopPropagation());
  }
}
