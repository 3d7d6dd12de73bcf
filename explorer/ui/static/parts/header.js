// The model's name and size, the pipeline, the transport buttons, and saving.
import { fill, h, number } from "../core/dom.js";
import { icon, iconButton } from "../core/icons.js";
import * as moves from "../core/moves.js";
import { deliberate } from "../core/once.js";
import { showKeys } from "./keys.js";
import { playButton } from "./player.js";
import { showOmissions } from "./omissions.js";
import { recipeButton } from "./recipe.js";
import { modelDownloader, saveModel } from "./saving.js";
import { showSettings } from "./settings.js";
import { typedNumber } from "./typed-number.js";

export function header(view) {
  return h("header", h("div.identity", title(view), pipelines(view)), transport(view), actions(view));
}

function title(view) {
  const element = h("div.title");
  view.watch(
    () => [view.outline, view.frame?.nodes, !view.frame?.position],
    () => {
      if (!view.outline) return;
      const { format, nodes, counterpart } = view.outline;
      const name = counterpart ? `${view.outline.name} → ${counterpart}` : view.outline.name;
      const now = view.frame.nodes;
      const size = view.frame.position ? [number(nodes), " → ", h("b", number(now))] : h("b", number(now));
      fill(
        element,
        h("h1", { title: name }, name),
        h("span.size", size, now === 1 ? " node" : " nodes", ` · ${format}`),
      );
    },
  );
  return element;
}

function pipelines(view) {
  const onchange = () => view.command({ ask: "pipeline", name: element.value });
  const element = h("select", { "aria-label": "Pipeline", title: "Pipeline", disabled: !view.isLive, onchange });
  view.watch(
    () => [view.outline?.pipeline],
    () => {
      const { pipeline, pipelines: names = [] } = view.outline ?? {};
      const option = (name) => h("option", { selected: name === pipeline, disabled: !names.includes(name) }, name);
      fill(element, [...new Set([...names, pipeline])].map(option));
    },
  );
  return element;
}

function transport(view) {
  const button = (name, label, goal, key) => iconButton(name, label, () => view.move(goal(view.state.filter)), key);
  const back = [
    button("first", "Start", () => moves.to(0), "Home"),
    button("previousPass", "Previous pass", moves.previousPass, "Shift+←"),
    button("previous", "Previous match", moves.previousMatch, "←"),
  ];
  const forward = [
    button("next", "Next match", moves.nextMatch, "→"),
    button("nextPass", "Next pass", moves.nextPass, "Shift+→"),
    button("last", "End", () => moves.toEnd, "End"),
  ];
  forward[0].className = "primary";
  const current = typedNumber(view, "Step number", (typed) => view.move(moves.to(typed)));
  const total = h("span");
  const counter = h("span.counter", "step ", current.element, total);
  view.watch(
    () => [view.frame?.position, view.outline],
    () => {
      if (!view.outline) return;
      const { position } = view.frame;
      const { steps, isFinal } = view.outline;
      current.show(position);
      fill(total, ` of ${number(steps)}${isFinal ? "" : "+"}`);
      for (const each of back) each.disabled = position === 0;
      for (const each of forward) each.disabled = isFinal && position === steps;
    },
  );
  return h("div.transport", back, counter, forward, playButton(view));
}

function actions(view) {
  const labelled = (label, title, onclick, ...rest) => h("button", { title, onclick }, ...rest, label);
  const fullScreen = () => (document.fullscreenElement ? document.exitFullscreen() : view.root.requestFullscreen());
  const own = {
    notebook: () => labelled("Save", "Save the model at the cursor", () => saveModel(view), icon("download")),
    app: () => [
      labelled("Open", "Open another model, or compare with one", () => view.set({ isOpening: true })),
      labelled("Download", "Download the model at the cursor", modelDownloader(view), icon("download")),
    ],
    report: () => labelled("What is left out", "About this report", () => showOmissions(view)),
  };
  const settings = iconButton("settings", "Settings", deliberate(() => showSettings(view)));
  view.watch(
    () => [view.outline?.hasSettings],
    () => (settings.hidden = !view.isLive || !view.outline?.hasSettings),
  );
  return h(
    "div.actions",
    recipeButton(view),
    own[view.kind](),
    settings,
    document.fullscreenEnabled && iconButton("expand", "Full screen", fullScreen),
    iconButton("help", "Keys", () => showKeys(view), "?"),
  );
}
