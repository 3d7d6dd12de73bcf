// A number in a line of text, which turns into a field when it is clicked.
import { fill, h, number } from "../core/dom.js";

export function typedNumber(
  /** @type {View} */ view,
  /** @type {string} */ label,
  /** @type {(typed: number) => void} */ onenter,
) {
  const edit = (/** @type {boolean} */ isEditing) => {
    button.hidden = isEditing;
    input.hidden = !isEditing;
  };
  const onclick = () => {
    input.value = button.textContent;
    input.setCustomValidity("");
    edit(true);
    input.focus();
    input.select();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ { key }) => {
    const digits = input.value.replace(/[\s,]/g, "");
    const isNumber = /^\d{1,9}$/.test(digits);
    input.setCustomValidity(key === "Enter" && !isNumber ? "Type a whole number." : "");
    if (key === "Enter" && input.reportValidity()) onenter(Number(digits));
    else if (key !== "Escape") return;
    view.root.focus({ preventScroll: true });
  };
  const button = h("button.typed", { onclick, title: `${label}: click to type another` });
  const input = h("input", { type: "text", inputmode: "numeric", "aria-label": label, hidden: true, onkeydown });
  input.addEventListener("blur", () => edit(false));
  return {
    element: h("span.typed-number", button, input),
    show: (/** @type {number} */ value) => fill(button, number(value)),
  };
}
