// The tabs under the diagrams. Only the one in front asks Python for anything.
import { fill, h, number } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { checksTab } from "../tabs/checks.js";
import { costTab } from "../tabs/cost.js";
import { declinedTab } from "../tabs/declined.js";
import { graphTab } from "../tabs/graph.js";
import { howTab } from "../tabs/how.js";
import { nodeTab } from "../tabs/node.js";
import { numbersTab } from "../tabs/numbers.js";
import { targetTab } from "../tabs/target.js";

/** @type {Record<string, [string, Function]>} */
export const TABS = {
  numbers: ["Numbers", numbersTab],
  checks: ["Checks", checksTab],
  declined: ["Declined", declinedTab],
  node: ["Node", nodeTab],
  graph: ["Graph", graphTab],
  how: ["How it works", howTab],
  cost: ["Cost", costTab],
  target: ["Target", targetTab],
};

export function tabs(view) {
  const { state } = view;
  const count = h("span.badge");
  const entries = Object.entries(TABS).map(([tab, [title, build]]) => ({
    tab,
    button: h("button", { role: "tab", onclick: () => view.set({ tab }) }, title, tab === "declined" && [" ", count]),
    panel: h(
      `div.panel.${tab}-tab`,
      { role: "tabpanel", "aria-label": title },
      build(view, () => state.tab === tab),
    ),
  }));
  let wasGraph = false;
  const grow = h("button.plain.worded", { onclick: () => view.set({ isTall: !state.isTall }) });
  view.watch(
    () => [state.tab],
    () => {
      // In a window the graph needs all of it, and leaving the graph brings the diagrams back.
      const isGraph = state.tab === "graph";
      if (view.kind !== "notebook" && (isGraph || wasGraph)) state.isTall = isGraph;
      wasGraph = isGraph;
      for (const { tab, button, panel } of entries) {
        button.ariaSelected = String(tab === state.tab);
        panel.hidden = tab !== state.tab;
      }
    },
  );
  view.watch(
    () => [view.outline?.target, state.tab],
    () => (entries.find(({ tab }) => tab === "target").button.hidden = !view.outline?.target && state.tab !== "target"),
  );
  view.watch(
    () => [state.isTall],
    () => {
      grow.ariaLabel = state.isTall ? "Show the diagrams" : "Enlarge";
      fill(grow, h("span", grow.ariaLabel), icon(state.isTall ? "down" : "up"));
    },
  );
  view.watch(
    () => [state.verdict],
    () => state.verdict && state.isTall && view.set({ isTall: false }),
  );
  view.watch(
    () => [view.data.matches, view.has("matches")],
    () => {
      count.classList.toggle("stale", !view.has("matches"));
      const total = view.data.matches?.declined.reduce((sum, group) => sum + group.count, 0);
      fill(count, total > 0 && number(total));
    },
  );
  const bar = h(
    "div.tab-bar",
    h(
      "div",
      { role: "tablist" },
      entries.map(({ button }) => button),
    ),
    grow,
  );
  const element = h(
    "div.tabs",
    bar,
    entries.map(({ panel }) => panel),
  );

  // In a notebook a tab grows to fit and does not shrink again, so the page under it keeps still while stepping.
  const holdHeight = (pixels) => (element.style.minHeight = `${pixels}px`);
  if (view.kind === "notebook") {
    view.watch(
      () => [state.tab, state.isTall],
      () => holdHeight(0),
    );
    view.root.addEventListener("fullscreenchange", () => holdHeight(0));
    new ResizeObserver(([{ borderBoxSize }]) => {
      if (!state.isTall && !document.fullscreenElement) holdHeight(borderBoxSize[0].blockSize);
    }).observe(element);
  }
  return element;
}
