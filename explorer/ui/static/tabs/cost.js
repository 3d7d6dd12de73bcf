// The cost at the cursor beside the original's, the steps that matter, and times in the real runtime.
import { fill, h, markup, number } from "../core/dom.js";
import { to } from "../core/moves.js";
import { oneAtATime } from "../core/once.js";
import { MEASURES, measureOf } from "../parts/cost.js";

export function costTab(/** @type {View} */ view) {
  const counts = h("div", {
    onclick: (/** @type {Event & { target: HTMLElement }} */ { target }) => {
      if (target.dataset.step) view.move(to(Number(target.dataset.step)));
    },
  });
  view.watch(
    () => [view.data.cost, view.has("cost")],
    () => {
      counts.classList.toggle("stale", !view.has("cost"));
      const card = view.data.cost?.card;
      if (!card) return view.data.cost || fill(counts, h("p.note", "Counting…"));
      fill(counts, markup("div", card));
      for (const label of counts.querySelectorAll("[data-step]")) {
        const { step } = label.dataset;
        label.replaceWith(h("button.link", { "data-step": step, "data-key": `cost ${step}` }, label.textContent));
      }
    },
  );
  const { button, chart } = timing(view);
  return h("div.stack", h("div.cost-tools", measurePicker(view), view.isLive && button), chart, counts);
}

function measurePicker(/** @type {View} */ view) {
  const element = h("div.picker");
  const choice = (/** @type {[string, string]} */ [measure, label]) => {
    const state = { "aria-pressed": String(measure === measureOf(view)), "data-key": `measure ${measure}` };
    return h("button", { onclick: () => view.set({ measure }), ...state }, label);
  };
  const legend = h("span.note.legend", h("span.good", "saved"), h("span.bad", "added"));
  view.watch(
    () => [measureOf(view)],
    () => fill(element, h("span.note", "Bars on the timeline "), Object.entries(MEASURES).map(choice), legend),
  );
  return element;
}

function timing(/** @type {View} */ view) {
  const chart = h("div.stack");
  const onclick = oneAtATime(async () => {
    view.set({ timed: { isBusy: true } });
    const timed = await view.settledCommand(() => ({ ask: "profile" }));
    view.set({ timed: timed && { ...timed, version: view.outline.version } });
  });
  // Times go once the steps that they were taken on may have changed.
  const current = () => {
    const { timed } = view.state;
    return timed?.isBusy || timed?.version === view.outline?.version ? timed : null;
  };
  view.watch(
    () => [current()],
    () => {
      const timed = current();
      chart.hidden = !timed;
      if (!timed?.card) return fill(chart, h("p.note", "Timing each pass in the runtime…"));
      fill(chart, h("p.note", `Timed up to step ${number(timed.position)}.`), markup("div", timed.card));
    },
  );
  const title = "Run the model as loaded and after each pass up to the cursor";
  const button = h("button", { onclick, title }, "Time it");
  view.watch(
    () => [!view.frame?.position],
    () => (button.disabled = !view.frame?.position),
  );
  return { button, chart };
}
