// The options that the model is loaded with, and the buttons that change them to open a declined match.
import { fill, h } from "../core/dom.js";
import { deliberate, oneAtATime } from "../core/once.js";
import { showDialog } from "./dialog.js";
import { sharedLengths } from "./shared-lengths.js";

/** Resolves to what was wrong, if anything. */
async function configure(/** @type {View} */ view, /** @type {Record<string, string>} */ texts) {
  const outcome = await view.settledCommand(() => ({ ask: "configure", texts }));
  if (outcome?.done) view.notify(outcome.done, outcome.lost ? "bad" : "good");
  return outcome?.problem;
}

/** `wanted` starts the key of the field to focus. */
export async function showSettings(/** @type {View} */ view, wanted = "") {
  const settings = await view.settledCommand(() => ({ ask: "settings" }));
  if (!settings) return;
  const { fields } = settings;
  const inputs = fields.map(inputFor);
  const warning = h("p.warning", { role: "alert" });
  const apply = oneAtATime(async () => {
    const texts = Object.fromEntries(fields.map(({ key }, index) => [key, textOf(inputs[index])]));
    const problem = await configure(view, texts);
    if (problem) fill(warning, problem);
    else close();
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    apply();
  };
  const firstShape = fields.findIndex(({ lengths }) => lengths);
  const rows = fields.map(({ label, note, section, lengths }, index) => [
    section && section !== fields[index - 1]?.section && h("h3", section),
    index === firstShape && sharedLengths(fields, inputs),
    h("label", h(lengths ? "span.name" : "span", label), inputs[index]),
    note && h("p.note", note),
  ]);
  const foot = h("div.objection", h("p.note", "Your place and decisions are kept."), h("button.primary", "Apply"));
  const form = h("form", { onsubmit, oninput: () => fill(warning) }, h("div.settings", rows), warning, foot);
  const close = showDialog(view, "Settings", form);
  inputs[fields.findIndex(({ key }) => key.startsWith(wanted))]?.focus();
}

/** @returns {HTMLInputElement} */
function inputFor(/** @type {Field} */ field) {
  if (field.isSwitch) return h("input", { type: "checkbox", checked: Boolean(field.text) });
  if (field.isList) return h("textarea", { rows: 1, placeholder: field.default, spellcheck: "false" }, field.text);
  if (field.choices) {
    const options = field.choices.map(([value, title]) =>
      h("option", { value, selected: value === field.text }, title),
    );
    return h("select", options);
  }
  return h("input", { type: "text", value: field.text, placeholder: field.default, spellcheck: "false" });
}

function textOf(/** @type {HTMLInputElement} */ input) {
  if (input.type !== "checkbox") return input.value;
  return input.checked ? "True" : "";
}

export function remedyButton(/** @type {View} */ view, /** @type {Remedy | null} */ remedy) {
  if (!remedy || !view.isLive || !view.outline.hasSettings) return null;
  const { label, key, text } = remedy;
  const onclick = deliberate(async () => {
    const problem = await (text ? configure(view, { [key]: text }) : showSettings(view, key));
    if (problem) view.notify(problem, "bad");
  });
  return h("button.primary.remedy", { onclick }, label);
}
