// The keyboard.
import { h } from "../core/dom.js";
import * as moves from "../core/moves.js";
import { MOST_RINGS } from "./caption.js";
import { showDialog } from "./dialog.js";
import { turnPage } from "./match-pager.js";
import { TABS } from "./tabs.js";

const LEGEND = [
  [["←", "→"], "Previous or next match"],
  [["Shift ←", "Shift →"], "Previous or next pass"],
  [["Home", "End"], "The model as loaded, or fully rewritten"],
  [["G"], "Type the number of a step"],
  [[",", "."], "Page through the matches of a routine step"],
  [["Space"], "Play or pause"],
  [["1", "…", "8"], "Choose a tab"],
  [["/"], "Find a node"],
  [["+", "−", "0"], "Zoom in, zoom out, recentre"],
  [["↑", "↓"], "Pan. Dragging pans too, and Ctrl with the wheel zooms"],
  [["[", "]"], "Less or more context"],
  [["Esc"], "Back to the step, and to all passes"],
  [["?"], "This list"],
];
const PAN_PIXELS = 60;

export function showKeys(view) {
  const row = ([keys, meaning]) => [
    h(
      "dt",
      keys.map((key) => (key === "…" ? key : h("kbd", key))),
    ),
    h("dd", meaning),
  ];
  showDialog(view, "Keys", h("dl.keys", LEGEND.map(row)));
}

export function listenToKeys(view, stageCamera) {
  const { state, root } = view;
  const camera = () => (state.tab === "graph" ? view.graphCamera : stageCamera);
  const widen = (by) => view.isLive && view.set({ rings: Math.max(1, Math.min(MOST_RINGS, state.rings + by)) });
  const actions = {
    ArrowRight: (event) => view.move((event.shiftKey ? moves.nextPass : moves.nextMatch)(state.filter)),
    ArrowLeft: (event) => view.move((event.shiftKey ? moves.previousPass : moves.previousMatch)(state.filter)),
    Home: () => view.move(moves.to(0)),
    End: () => view.move(moves.toEnd),
    ArrowUp: () => camera().pan(0, PAN_PIXELS),
    ArrowDown: () => camera().pan(0, -PAN_PIXELS),
    " ": () => view.set({ playing: !state.playing }),
    g: () => root.querySelector(".counter button").click(),
    ",": () => turnPage(view, (match) => match - 1),
    ".": () => turnPage(view, (match) => match + 1),
    "+": () => camera().zoom(1),
    "=": () => camera().zoom(1),
    "-": () => camera().zoom(-1),
    0: () => camera().fit(),
    "[": () => widen(-1),
    "]": () => widen(1),
    "/": () => {
      view.set({ tab: "graph" });
      root.querySelector("input[type=search]").focus();
    },
    Escape: () => view.set(state.verdict ? { verdict: null } : { filter: null, node: null, notice: null }),
    "?": () => showKeys(view),
    ...Object.fromEntries(Object.keys(TABS).map((tab, index) => [index + 1, () => view.set({ tab })])),
  };
  root.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Enter" && event.repeat) event.preventDefault();
    const isTyping =
      target.matches("input:not([type=checkbox])") || (target.matches("select") && !/Left|Right/.test(key));
    const isPressing = key === " " && target.matches("button, input, summary");
    if (isTyping || isPressing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!view.outline || state.isOpening || !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    actions[key](event);
  });
}
