// Under the timeline of a run with a target: how many ops are still to go, and how many will stay.
import { counted, fill, h, number } from "../core/dom.js";

export function countdown(/** @type {View} */ view) {
  const element = h("div.countdown", { role: "group", "aria-label": "Ops that the target lacks" });
  view.watch(
    () => [view.outline, view.frame?.lacking, view.frame?.transposes],
    () => {
      const target = view.outline?.target;
      element.hidden = !target;
      if (target) fill(element, content(view, target, view.frame.lacking ?? 0));
    },
  );
  return element;
}

function content(/** @type {View} */ view, /** @type {TargetData} */ target, /** @type {number} */ left) {
  const staying = view.outline.isFinal ? target.atEnd : 0;
  const share = (/** @type {number} */ count) => count / Math.max(target.atStart, left, 1);
  const onclick = () => view.set({ tab: "target" });
  const count = left
    ? h("span.left", h("b", number(left)), left === 1 ? " unsupported op" : " unsupported ops")
    : h("span.left.good", h("b", "✓"), " Every op is supported");
  return [
    h("span.goal", { title: target.title }, h("span.note", "Target "), target.title),
    h("span.meter", { style: `--left: ${share(left)}; --staying: ${share(Math.min(staying, left))}` }),
    count,
    target.isConversion && h("span.transposes", counted(view.frame.transposes ?? 0, "transpose")),
    staying > 0 && h("span.staying", `${counted(staying, "op")} will stay`),
    h("button.link", { onclick, "data-key": "countdown" }, staying ? "Why?" : "Details"),
  ];
}
