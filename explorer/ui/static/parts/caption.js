// Under the diagrams: what the step does, whether it is right, and what can be done with it.
import { fill, h } from "../core/dom.js";
import { deliberate } from "../core/once.js";
import { costChip } from "./cost.js";
import { exportButton } from "./exporting.js";
import { bypassNote, keepButton, offerKeep } from "./keeping.js";
import { matchPager } from "./match-pager.js";
import { remedyButton } from "./settings.js";
import { shownVerdict } from "./stage.js";
import { colourOf } from "./timeline.js";

export const MOST_RINGS = 4;

export function caption(view, camera) {
  const { state } = view;
  const sentence = h("p.sentence", { "aria-live": "polite" });
  const about = h("div.about");
  const proof = h("button.proof", { onclick: () => view.set({ tab: "checks" }) });
  const cost = costChip(view);
  const choices = h("div.choices");
  const pager = matchPager(view);

  const proofQuestion = () =>
    view.frame?.step && { ask: "proof", position: view.frame.position, stamp: view.frame.stamp };
  view.need("proof", proofQuestion, { canWait: true });
  view.watch(
    () => [view.frame?.step, shownVerdict(view), view.outline],
    () => {
      if (!view.outline) return;
      const verdict = shownVerdict(view);
      const subject = verdict ?? view.frame.step;
      const pass = view.outline.passes.find((each) => each.name === subject?.pass);
      const text = subject?.summary ?? "Each step rewrites one match. Step with ← and →, or drag along the timeline.";
      fill(sentence, text);
      const chip = h("button.chip", {
        style: `--colour: ${colourOf(pass)}`,
        title: "How it works",
        "data-key": "chip",
      });
      chip.addEventListener("click", () => view.set({ tab: "how" }));
      fill(about, subject && fill(chip, subject.pass), subject && !verdict && [proof, cost]);
      const stepChoices = () => [pager, view.isLive && skipButton(view, null, view.frame.step.matches)];
      fill(choices, verdict ? verdictChoices(view, verdict) : subject && stepChoices());
    },
  );
  view.watch(
    () => [view.data.proof, view.has("proof")],
    () => {
      const { tone = "pending", brief = "checking…" } = (view.has("proof") && view.data.proof) || {};
      proof.className = `proof ${tone}`;
      fill(proof, h("span", brief)).title = brief;
    },
  );
  const tools = h("div.tools", camera.controls(), view.isLive && ringsButton(view), diagramExport(view));
  return h("div.caption", sentence, bypassNote(view), h("div.caption-row", about, choices, tools));
}

function skipButton(view, which, count = 1) {
  const onclick = deliberate(async () => {
    const said = await view.command({ ask: "skip", which, position: view.frame.position });
    if (!said) return;
    view.notify(said);
    offerKeep(view);
  });
  return h(
    "button",
    { onclick, "data-key": "skip", title: "Work the later steps out again without it" },
    count > 1 ? "Skip them all" : "Skip this match",
  );
}

function verdictChoices(view, /** @type {VerdictData} */ { id, canApply, canSkip, remedy, kept }) {
  const apply = deliberate(() => view.command({ ask: "apply", which: id }));
  return [
    remedyButton(view, remedy),
    kept && keepButton(view, kept, true, "Release the op"),
    view.isLive && canApply && h("button.primary", { onclick: apply }, "Apply now"),
    view.isLive && canSkip && skipButton(view, id),
    h("button", { onclick: () => view.set({ verdict: null }), title: "Escape" }, "Back to the step"),
  ];
}

function ringsButton(view) {
  const onclick = () => view.set({ rings: (view.state.rings % MOST_RINGS) + 1 });
  const button = h("button.plain.worded", { onclick, title: "Widen the neighbourhood ([ and ])" });
  view.watch(
    () => [view.state.rings],
    () => fill(button, `Context ${view.state.rings}`),
  );
  return button;
}

function diagramExport(view) {
  return exportButton(view, "Export the diagram", ["svg", "dot", "txt"], (form) => {
    const { verdict: which, rings } = view.state;
    return view.settledCommand(() => {
      const { position, step } = view.frame;
      return { ask: "export", form, which, rings, position, match: step?.match };
    });
  });
}
