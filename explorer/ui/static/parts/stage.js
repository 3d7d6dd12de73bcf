// Before and After. They show the step at the cursor, a chosen verdict, or at the start the model and what lies ahead.
import { Camera } from "../core/camera.js";
import { counted, emptyState, fill, h, markup, number } from "../core/dom.js";
import { nextMatch } from "../core/moves.js";
import { changedOps } from "./changed-ops.js";
import { opCounts } from "./counts.js";

export const newCamera = (view, onpick) =>
  new Camera(onpick, { wheelPans: () => view.kind !== "notebook" || Boolean(document.fullscreenElement) });

// The chosen verdict, once it has arrived.
export const shownVerdict = (view) => (view.state.verdict && view.has("verdict") ? view.data.verdict : null);

export function stage(view) {
  const { state } = view;
  const camera = newCamera(view, (node, box) => {
    if (box.matches(".stub")) return view.set({ node, tab: "graph", place: { around: node } });
    const isBefore = before.element.contains(box) && !subject() && view.frame.step;
    view.set({ node, tab: "node", beforeStep: isBefore ? view.frame.position : null });
  });
  const [before, after] = ["Before", "After"].map((name) => {
    const remark = h("span.remark");
    const viewport = camera.viewport();
    const element = h("section.pane", { "aria-label": name }, h("div.pane-title", h("h2", name), remark), viewport);
    return { element, remark, viewport };
  });
  const card = h("div.card");
  after.element.append(card);

  view.need("verdict", () => state.verdict && { ask: "verdict", which: state.verdict, rings: state.rings });
  const subject = () => (state.verdict && view.data.verdict?.id === state.verdict ? view.data.verdict : null);
  const picture = () => (subject() ?? view.frame?.step ?? view.frame)?.picture;
  view.watch(
    () => [picture()],
    () => camera.show(picture(), (box) => (subject() || view.frame.step) && !box.matches(".context"), ".blocker"),
  );
  view.watch(
    () => [picture(), state.node],
    () => camera.select(state.node),
  );
  view.watch(
    () => [subject(), view.frame?.step, view.outline],
    () => {
      if (!view.outline) return;
      const [verdict, { step }] = [subject(), view.frame];
      const absence = step?.absence && emptyState("This step is not drawn", step.absence);
      const content = verdict ? markup("div", verdict.card) : step ? absence : welcome(view);
      fill(card, content);
      card.hidden = !content;
      after.viewport.hidden = Boolean(content);
      fill(before.remark, verdict ? verdict.place : step ? changedOps(view, step, 0) : "the model as loaded");
      fill(after.remark, verdict ? verdict.outcome : step ? changedOps(view, step, 1) : "");
    },
  );
  return { element: h("div.stage", before.element, after.element), camera };
}

function welcome(view) {
  const { steps, isFinal, nodes, finalNodes, ops } = view.outline;
  if (isFinal && !steps) {
    return h(
      "div.welcome",
      h("p.headline", "Nothing to rewrite"),
      h("p", "No pass of this pipeline has a match to take. Declined lists those that came close, and why."),
      h("button.primary", { onclick: () => view.set({ tab: "declined" }) }, "See what was declined"),
    );
  }
  return h(
    "div.welcome",
    h("p.headline", number(nodes), h("span", " → "), number(finalNodes), h("span", " nodes")),
    h("p", isFinal ? `in ${counted(steps, "step")}` : `after the first ${counted(steps, "step")}, with more to come`),
    opCounts(ops.filter(([, first, last]) => first !== last).slice(0, 6)),
    h(
      "button.primary",
      { onclick: () => view.move(nextMatch(null)), "data-key": "begin" },
      "Take the first step",
      h("kbd", "→"),
    ),
  );
}
