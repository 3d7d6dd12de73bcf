// `h("button.primary", { onclick }, "Save")`. Strings become text, so a name from a model is never read as markup.
export function h(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
      else if (value === true) element.setAttribute(key, key.startsWith("aria-") ? "true" : "");
      else if (value !== false && value != null) element.setAttribute(key, value);
    }
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// Only for markup that Python has built and escaped.
export function markup(selector, html) {
  return Object.assign(h(selector), { innerHTML: html });
}

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

export const emptyState = (title, ...advice) => h("div.empty", h("b", title), h("p", advice));

export function download(name, parts) {
  const href = URL.createObjectURL(new Blob(parts));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function fromBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}
