// Pages through the matches of a routine step. The cursor stays at the step.
import { fill, h, number } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { typedNumber } from "./typed-number.js";

/** Shows the match that `choose` picks, from the one in view. Quick presses add up. */
export function turnPage(/** @type {View} */ view, /** @type {(match: number) => number} */ choose) {
  const { step, position } = view.frame;
  if (!step?.matches || view.state.verdict) return;
  const from = view.state.page?.position === position ? view.state.page.match : 0;
  view.set({ page: { position, match: Math.max(0, Math.min(step.matches - 1, choose(from))) } });
}

export function matchPager(/** @type {View} */ view) {
  const { state, data } = view;
  const turn = (/** @type {number} */ by) => () => turnPage(view, (match) => match + by);
  const back = iconButton("previous", "Earlier in this step", turn(-1), ",");
  const forward = iconButton("next", "Later in this step", turn(1), ".");
  const current = typedNumber(view, "Match number", (typed) => turnPage(view, () => typed - 1));
  const total = h("span");
  const element = h("div.pager", back, "match ", current.element, total, forward);

  view.watch(
    () => [view.frame?.position, view.outline?.version],
    () => {
      if (state.page?.position !== view.frame?.position) state.page = null;
    },
  );
  const isPaged = () => state.page && state.page.position === view.frame.position && view.frame.stamp;
  view.need("match", () => {
    const { stamp, position } = view.frame;
    return isPaged() && { ask: "match", match: state.page.match, rings: state.rings, position, stamp };
  });
  view.watch(
    () => [view.frame?.step, isPaged() && view.has("match") && data.match],
    () => {
      const paged = isPaged() && view.has("match") && data.match;
      if (paged && paged !== view.frame.step) queueMicrotask(() => view.showStep(paged));
      const { match = 0, matches = 1 } = view.frame?.step ?? {};
      element.hidden = matches < 2;
      current.show(match + 1);
      fill(total, ` of ${number(matches)}`);
      back.disabled = match === 0;
      forward.disabled = match === matches - 1;
    },
  );
  return element;
}
