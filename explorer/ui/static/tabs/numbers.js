// Each tensor that the step made.
import { emptyState, fill, h } from "../core/dom.js";
import { to } from "../core/moves.js";
import { figure } from "../parts/figure.js";

export function numbersTab(view, isInFront) {
  const { state } = view;
  const picker = h("div.picker");
  const body = h("div");
  const step = () => view.frame?.step;
  // A choice of tensor and axes holds for the step at which it was made. The first figure may come with the step.
  const choice = () => (state.numbers?.step === step() && state.numbers?.choice) || { index: 0 };
  const choose = (changes) => view.set({ numbers: { step: step(), choice: { index: choice().index, ...changes } } });
  const given = () => state.numbers?.step !== step() && step()?.figure;
  const isWanted = () => step()?.tensors.length > 0 && !given();
  const drawn = () => given() || (isWanted() && view.has("figure") && view.data.figure);

  view.need("figure", () => {
    const { stamp, position } = view.frame ?? {};
    return isInFront() && isWanted() && { ask: "figure", ...choice(), stamp, position };
  });
  view.watch(
    () => [step(), choice().index],
    () => {
      const { tensors = [], moreTensors } = step() ?? {};
      const button = (/** @type {TensorLabel} */ { name, label }, index) =>
        h(
          "button",
          {
            onclick: () => choose({ index }),
            title: name,
            "aria-pressed": String(index === choice().index),
            "data-key": `tensor ${index}`,
          },
          label,
        );
      fill(
        picker,
        tensors.length > 1 && tensors.map(button),
        moreTensors > 0 && h("span.note", `and ${moreTensors} more`),
      );
    },
  );
  view.watch(
    () => [isInFront(), step(), drawn(), !step()?.tensors.length && view.outline],
    () => {
      const isLoading = isWanted() && !view.has("figure");
      body.classList.toggle("stale", isLoading);
      if (isLoading || !isInFront() || !view.outline) return;
      fill(body, drawn()?.html ? figure(drawn(), view.isLive && choose) : nothing(view, drawn()));
      body.querySelector(".figure-head")?.prepend(picker);
      body.dataset.position = view.frame.position;
    },
  );
  return body;
}

function nothing(view, drawn) {
  const { step, position } = view.frame;
  if (drawn === null) return emptyState("These numbers cannot be drawn", "Read them in Python, from step.tensors.");
  if (step?.absence) return emptyState("This step is not drawn", step.absence);
  if (drawn)
    return emptyState("These numbers were left out", "That keeps the report small. Open the model to see them.");
  const later = view.outline.weighty.find((number) => number > position);
  return emptyState(
    step ? "This step changes no numbers" : "No numbers have changed yet",
    step ? "It only rearranges the graph. " : "Fused weights and folded constants show here, before and after. ",
    later &&
      h(
        "button.link",
        { onclick: () => view.move(to(later)), "data-key": "weighty" },
        `Step ${later} changes weights.`,
      ),
  );
}
