// Each tensor that the step made, and what its two sides compute.
import { emptyState, fill, h } from "../core/dom.js";
import { to } from "../core/moves.js";
import { figure } from "../parts/figure.js";
import { unfolding } from "../parts/more.js";

const FIRST_TENSORS = 8;
const ACTIVATIONS = -1;

export function numbersTab(view, isInFront) {
  const { state, data } = view;
  const picker = h("div.picker");
  const body = h("div");
  const step = () => view.frame?.step;
  // A choice of tensor and axes holds for the step at which it was made. The first figure may come with the step.
  const choice = () =>
    (state.numbers?.step === step() && state.numbers?.choice) || { index: step()?.tensors.length ? 0 : ACTIVATIONS };
  const choose = (changes) => view.set({ numbers: { step: step(), choice: { index: choice().index, ...changes } } });
  const given = () => state.numbers?.step !== step() && step()?.figure;
  const wanted = () => step()?.picture && !given() && (choice().index === ACTIVATIONS ? "activations" : "figure");
  const answer = (name) => wanted() === name && view.has(name) && data[name];
  const drawn = () => given() || answer("activations")?.figure || answer("figure");

  view.need("figure", () => {
    const { stamp, position } = view.frame ?? {};
    return isInFront() && wanted() === "figure" && { ask: "figure", ...choice(), match: step().match, stamp, position };
  });
  const activations = () => {
    const [{ stamp, position }, { down, across }] = [view.frame, choice()];
    const isWanted = isInFront() && wanted() === "activations";
    return isWanted && { ask: "activations", down, across, match: step().match, stamp, position };
  };
  view.need("activations", activations, { canWait: true });
  view.watch(
    () => [step(), choice().index, state.shown],
    () => {
      const { tensors = [] } = step() ?? {};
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
        unfolding(view, `tensors ${view.frame?.position}`, tensors, FIRST_TENSORS, button),
        step() && button({ name: "What the step's two sides compute", label: "Activations" }, ACTIVATIONS),
      );
    },
  );
  view.watch(
    () => [isInFront(), step(), drawn(), answer("activations"), !step() && view.outline],
    () => {
      const isLoading = Boolean(wanted()) && !view.has(wanted());
      body.classList.toggle("stale", isLoading);
      if (!isInFront() || !view.outline || (isLoading && body.querySelector(".figure"))) return;
      if (isLoading) return fill(body, wanted() === "activations" && emptyState("Running both sides…"));
      const { note, absence } = answer("activations") || {};
      fill(body, drawn()?.html ? figure(drawn(), view.isLive && choose) : [picker, nothing(view, drawn(), absence)]);
      body.querySelector(".figure-head")?.prepend(picker);
      body.querySelector(".figure-head")?.append(h("span.note.origin", note));
      body.dataset.position = view.frame.position;
    },
  );
  return body;
}

function nothing(view, drawn, absence) {
  const { step, position } = view.frame;
  if (step?.absence) return emptyState("This step is not drawn", step.absence);
  if (absence) return emptyState("No activations to show", absence);
  if (drawn)
    return emptyState("These numbers were left out", "That keeps the report small. Open the model to see them.");
  if (step) return emptyState("These numbers cannot be drawn", "Read them in Python, from step.tensors.");
  const later = view.outline.weighty.find((number) => number > position);
  return emptyState(
    "No numbers have changed yet",
    "Fused weights, folded constants and activations show here, before and after. ",
    later &&
      h(
        "button.link",
        { onclick: () => view.move(to(later)), "data-key": "weighty" },
        `Step ${later} changes weights.`,
      ),
  );
}
