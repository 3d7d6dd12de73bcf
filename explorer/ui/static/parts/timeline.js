// One colour a pass. It is a gradient and not an element a step, so thirty thousand steps cost no more than thirty.
import { clamp, h, number } from "../core/dom.js";
import { runAt, runsOf, to } from "../core/moves.js";
import { costPlot } from "./cost.js";
import { findingMarks } from "./findings.js";

const MOST_STRIPES = 500;
const MOST_STEPS_WITH_TICKS = 70;

export const colourOf = (/** @type {PassRow | undefined} */ pass) => (pass?.colour == null ? "var(--faint)" : `var(--pass-${pass.colour % 12})`);

export function timeline(view) {
  const track = h("div.track", h("div.ahead"));
  const thumb = h("div.thumb");
  const tip = h("div.tip");
  const element = h("div.timeline", { role: "slider", tabindex: 0, "aria-label": "Timeline", "aria-valuemin": 0 });
  element.append(costPlot(view), track, findingMarks(view), thumb, tip);

  const positionAt = ({ clientX }) => {
    const { left, width } = track.getBoundingClientRect();
    return clamp(Math.ceil(((clientX - left) / width) * view.outline.steps), 0, view.outline.steps);
  };
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    view.move(to(positionAt(event)));
  });
  element.addEventListener("pointermove", (event) => {
    const position = positionAt(event);
    if (element.hasPointerCapture(event.pointerId) && position !== view.frame.position) view.move(to(position));
    tip.textContent = position ? `${number(position)} · ${runAt(view.outline, position).pass.name}` : "as loaded";
    const { left, width } = element.getBoundingClientRect();
    tip.style.left = `${clamp(event.clientX - left, 90, width - 90)}px`;
  });

  view.watch(
    () => [view.outline, view.state.filter],
    () => {
      if (!view.outline) return;
      track.style.background = stripes(view.outline, view.state.filter);
      element.style.setProperty("--steps", view.outline.steps || 1);
      element.classList.toggle("ticked", view.outline.steps <= MOST_STEPS_WITH_TICKS);
    },
  );
  view.watch(
    () => [view.outline, view.frame?.position],
    () => {
      if (!view.outline) return;
      const { position } = view.frame;
      // Set on the whole timeline, this would restyle every cost bar at each step.
      for (const each of [track, thumb]) each.style.setProperty("--done", position / (view.outline.steps || 1));
      Object.assign(element, { ariaValueNow: position, ariaValueMax: view.outline.steps });
    },
  );
  return element;
}

function stripes(outline, filter) {
  const stops = [];
  let drawn = 0;
  for (const { pass, last } of runsOf(outline)) {
    const end = last / outline.steps;
    if (end - drawn < 1 / MOST_STRIPES && last < outline.steps) continue;
    stops.push(`${!filter || pass.name === filter ? colourOf(pass) : "var(--line)"} ${drawn * 100}% ${end * 100}%`);
    drawn = end;
  }
  return stops.length ? `linear-gradient(to right, ${stops})` : "var(--line)";
}
