// What each step changes in the cost: bars on the timeline, and the step's own figures under its sentence.
import { fill, h } from "../core/dom.js";

const MOST_BARS = 300;

/** @type {Record<keyof CostPlot, string>} */
export const MEASURES = { bytes: "Bytes moved", macs: "Multiply-adds", parameters: "Parameters" };

/** @returns {keyof CostPlot} */
export const measureOf = (/** @type {View} */ view) => view.state.measure ?? "bytes";

export function costPlot(/** @type {View} */ view) {
  const element = h("div.cost-plot", { role: "img" });
  view.need("plot", () => view.outline && { ask: "plot", version: view.outline.version }, { canWait: true });
  view.watch(
    () => [view.data.plot, view.outline?.steps, measureOf(view)],
    () => {
      const measure = measureOf(view);
      element.ariaLabel = `${MEASURES[measure]}: the change by each step`;
      fill(element, bars(view.data.plot?.[measure] ?? [], view.outline?.steps ?? 0));
    },
  );
  return element;
}

/** Where steps share a bar, it is that of the largest change. */
function bars(/** @type {CostPlot["bytes"]} */ changes, /** @type {number} */ steps) {
  const slots = Math.min(steps, MOST_BARS);
  /** @type {Map<number, number>} */
  const largest = new Map();
  for (const [step, change] of changes) {
    const slot = Math.floor(((step - 0.5) / steps) * slots);
    if (step <= steps && Math.abs(change) > Math.abs(largest.get(slot) ?? 0)) largest.set(slot, change);
  }
  const most = Math.max(...[...largest.values()].map(Math.abs));
  return [...largest].map(([slot, change]) =>
    h(`span.${change < 0 ? "good" : "bad"}`, {
      style: `--at: ${(slot + 0.5) / slots}; --room: ${1 / slots}; --size: ${Math.abs(change) / most}`,
    }),
  );
}

export function costChip(/** @type {View} */ view) {
  const element = h("button.cost-chip", { onclick: () => view.set({ tab: "cost" }) });
  const question = () => {
    const hasCard = view.state.tab === "cost";
    if (!view.outline || !(view.frame.step || hasCard)) return null;
    const { position, stamp } = view.frame;
    return { ask: "cost", position, stamp, hasCard, isFinal: view.outline.isFinal };
  };
  view.need("cost", question, { canWait: true });
  view.watch(
    () => [view.data.cost, view.has("cost")],
    () => {
      const change = (view.has("cost") && view.data.cost?.change) || "";
      element.hidden = !change;
      fill(element, h("span", change)).title = change;
    },
  );
  return element;
}
