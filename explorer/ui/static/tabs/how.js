// The page of the pass in view: its identity, its schematic and its source.
import { emptyState, fill, h, markup } from "../core/dom.js";
import { shownVerdict } from "../parts/stage.js";

export function howTab(view, isInFront) {
  const element = h("div");
  const name = () => shownVerdict(view)?.pass ?? view.state.filter ?? view.frame?.step?.pass;
  view.need("page", () => isInFront() && name() && { ask: "page", name: name(), version: view.outline.version });
  view.watch(
    () => [name(), view.data.page],
    () => {
      if (!name()) fill(element, emptyState("No pass is in view", "Take a step, or choose a pass from the list."));
      else if (view.data.page) fill(element, markup("div", view.data.page));
    },
  );
  return element;
}
