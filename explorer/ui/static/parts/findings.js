// Above the diagrams of a comparison: which step is wrong and why, or which steps lose most.
import { fill, h, markup, number } from "../core/dom.js";
import { to } from "../core/moves.js";

const SIGNS = new Map([
  ["good", "✓"],
  ["bad", "✕"],
  ["unsure", "!"],
]);

/** @param {View} view */
export function findings(view) {
  const element = h("div.findings", { role: "status", "aria-label": "What the comparison found" });
  const question = () =>
    view.outline?.counterpart && view.outline.isFinal && { ask: "findings", version: view.outline.version };
  view.need("findings", question, { canWait: true });
  element.addEventListener("click", (/** @type {MouseEvent} */ event) => {
    const row = event.target instanceof Element && event.target.closest("[data-step]");
    if (row) view.move(to(Number(row.getAttribute("data-step"))));
  });
  view.watch(
    () => [view.outline, known(view), known(view)?.steps?.[0] === view.frame?.position],
    () => {
      const found = known(view);
      element.hidden = !view.outline?.counterpart;
      element.className = `findings ${found?.tone ?? ""}`;
      fill(element, found ? content(view, found) : h("p.note", "Checking each step…"));
    },
  );
  return element;
}

/** Ticks on the timeline, at the steps that the banner names. @param {View} view */
export function findingMarks(view) {
  const element = h("div.finding-marks", { "aria-hidden": "true" });
  view.watch(
    () => [known(view)],
    () => {
      const found = known(view);
      const mark = (/** @type {number} */ step) =>
        h(`i.${found?.tone}`, { style: `left: ${((step - 0.5) / view.outline.steps) * 100}%` });
      fill(element, found?.steps?.map(mark));
    },
  );
  return element;
}

/** @param {View} view @returns {Findings | undefined} */
function known(view) {
  return (view.outline?.counterpart && view.has("findings") && view.data.findings) || undefined;
}

/** @param {View} view @param {Findings} found */
function content(view, { tone = "", text, steps = [], chart, skipped, notes = [] }) {
  const [first] = steps;
  const isElsewhere = first !== undefined && first !== view.frame.position;
  const restore = () => view.command({ ask: "restore" });
  return [
    h("span.sign", SIGNS.get(tone)),
    h(
      "div.said",
      h("p", text),
      notes.map((note) => h("p.note", note)),
    ),
    isElsewhere && h("button.primary", { onclick: () => view.move(to(first)) }, `Show step ${number(first)}`),
    skipped && view.isLive ? h("button", { onclick: restore }, `Take back ${number(skipped)} skipped`) : null,
    chart && markup("div.chart", chart),
  ];
}
