// The pass's checklist for the step, and what came of running the step's two sides. Or a chosen verdict's.
import { emptyState, fill, h, markup } from "../core/dom.js";
import { shownVerdict } from "../parts/stage.js";

export function checksTab(view, isInFront) {
  const element = h("div");
  view.watch(
    () => [isInFront(), view.outline, view.frame?.step, shownVerdict(view), view.has("proof") && view.data.proof],
    () => {
      if (!isInFront() || !view.outline) return;
      const verdict = shownVerdict(view);
      if (verdict) {
        const heading = h("h3", `What ${verdict.pass} checked at ${verdict.place}`);
        return fill(element, h("div.columns", h("div", heading, markup("div", verdict.card))));
      }
      const { step } = view.frame;
      if (!step)
        return fill(element, emptyState("No step yet", "Take one to see the conditions that its pass checked."));
      const proof = view.has("proof") && view.data.proof;
      fill(
        element,
        h(
          "div.columns",
          h("div", h("h3", `What ${step.pass} checked`), markup("div", step.checks ?? "")),
          h(
            "div",
            h("h3", "Before and after, run on the same inputs"),
            proof ? markup("div", proof.card) : h("p.note", "Running…"),
          ),
        ),
      );
    },
  );
  return element;
}
