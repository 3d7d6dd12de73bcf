// The chosen module: what the passes have done in it, and its op counts.
import { counted, h, number } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { opCounts } from "../parts/counts.js";
import { unfolding } from "../parts/more.js";
import { passChip, stepLink } from "../parts/step-links.js";

const FIRST_STEPS = 6;

export function moduleDetails(
  /** @type {View} */ view,
  /** @type {ModuleData} */ { id, title, detail, ops, passes },
  /** @type {(op: string) => void} */ search,
) {
  const change = (/** @type {GraphPlace} */ changes) =>
    view.set({ place: null, modules: { ...view.state.modules, ...changes } });
  const isAlone = view.data.graph?.modules?.trail.at(-1)?.[0] === id;
  const [before, now] = [1, 2].map((column) => ops.reduce((sum, row) => sum + Number(row[column]), 0));
  const work = (/** @type {PassWork} */ { pass, matches, steps }) =>
    h(
      "li",
      h("div", passChip(view, pass), h("span.note", counted(matches, "match", "matches"))),
      h(
        "div.step-links",
        unfolding(view, `${id} ${pass}`, steps, FIRST_STEPS, (step) => stepLink(view, step, number(step))),
      ),
    );
  return h(
    "section.module-details",
    { "aria-label": "Module" },
    h("div.module-title", h("h2", title), !isAlone && iconButton("close", "Close", () => change({ chosen: "" }))),
    h(
      "p.note",
      [detail, `${before === now ? "" : `${number(before)} → `}${counted(now, "op")}`].filter(Boolean).join(" · "),
    ),
    !isAlone && h("button.link", { onclick: () => change({ root: id }), "data-key": "alone" }, "Show it alone"),
    passes && [
      h("h3", "What the passes did here"),
      passes.length ? h("ul", passes.map(work)) : h("p.note", "Nothing, up to this step."),
    ],
    h("h3", "Ops"),
    opCounts(ops, search),
  );
}
