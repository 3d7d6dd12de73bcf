// A step or a pass, named in passing.
import { h, number } from "../core/dom.js";
import { to } from "../core/moves.js";
import { colourOf } from "./timeline.js";

export function stepLink(/** @type {View} */ view, /** @type {number} */ step, label = `Step ${number(step)}`) {
  const onclick = () => {
    view.move(to(step));
    view.set({ isTall: false });
  };
  return h("button.link", { onclick, title: `Go to step ${number(step)}`, "data-key": `step ${step}` }, label);
}

export function passChip(/** @type {View} */ view, /** @type {string} */ name) {
  const pass = view.outline.passes.find((each) => each.name === name);
  return h("span.chip", { style: `--colour: ${colourOf(pass)}` }, name);
}
