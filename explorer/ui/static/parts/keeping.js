// Protecting an op from every pass, and the offer to do so where a skip was not enough.
import { fill, h } from "../core/dom.js";
import { deliberate } from "../core/once.js";

export async function setKept(/** @type {View} */ view, /** @type {string} */ name, /** @type {boolean} */ isKept) {
  const said = await view.settledCommand(() => ({ ask: "keep", name, isKept }));
  if (said) view.notify(said);
}

/** Keeps the op, or releases one that is kept. */
export function keepButton(/** @type {View} */ view, /** @type {string} */ name, isKept = false, label = "") {
  if (!view.isLive || !view.outline.hasSettings) return null;
  const title = isKept ? "Let the passes have this op again" : "Let no pass take this op";
  const onclick = deliberate(() => setKept(view, name, !isKept));
  return h("button.keep", { onclick, title, "data-key": "keep" }, label || (isKept ? "Release" : "Keep"));
}

/** After a skip: says so if another pass now takes the same op. */
export async function offerKeep(/** @type {View} */ view) {
  const bypass = await view.command({ ask: "bypass" });
  if (bypass && bypass.position !== view.frame.position) view.notify(offer(view, bypass), "unsure");
}

/** Under the sentence of a step that gets round a skip. */
export function bypassNote(/** @type {View} */ view) {
  const element = h("div.finding.unsure");
  view.watch(
    () => [view.frame?.step, view.state.verdict],
    () => {
      const bypass = view.state.verdict ? null : view.frame?.step?.bypass;
      element.hidden = !bypass;
      fill(element, bypass && offer(view, bypass));
    },
  );
  return element;
}

function offer(/** @type {View} */ view, /** @type {Bypass} */ { text, node }) {
  return h("span.bypass", h("span", text), keepButton(view, node, false, "Keep the op"));
}
