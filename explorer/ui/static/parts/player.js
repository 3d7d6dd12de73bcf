// Steps on by itself until it is paused or has nowhere to go.
import { fill, h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { nextMatch } from "../core/moves.js";

const STEP_MS = 1100;

export function playButton(view) {
  const { state } = view;
  const button = h("button.plain", { onclick: () => view.set({ playing: !state.playing }) });
  let timer;
  const advance = () => {
    const goal = nextMatch(state.filter);
    const { position } = view.frame;
    if (!view.root.isConnected || goal(view.outline, position) === position) view.set({ playing: false });
    else if (!view.isMoving) view.move(goal, { isPlayed: true });
  };
  view.watch(
    () => [state.playing],
    () => {
      const label = state.playing ? "Pause" : "Play";
      Object.assign(button, { ariaLabel: label, title: `${label} (Space)` });
      fill(button, icon(label.toLowerCase()));
      clearInterval(timer);
      if (!state.playing) return;
      timer = setInterval(advance, STEP_MS);
      queueMicrotask(advance);
    },
  );
  return button;
}
