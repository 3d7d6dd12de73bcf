// The passes that take steps, with the others folded away. Choosing one filters the timeline and lists its matches.
import { counted, fill, h, number } from "../core/dom.js";
import { nextMatch, runsOf } from "../core/moves.js";
import { deliberate } from "../core/once.js";
import { memberList } from "./more.js";
import { colourOf } from "./timeline.js";

export function passList(view) {
  const { state, data } = view;
  const list = h("div.pass-rows");
  const clear = h("button.link", { onclick: () => view.set({ filter: null }) }, "Show all");

  const fold = (key, title, /** @type {PassRow[]} */ passes, row) => {
    const isOpen = Boolean(state[key]) || passes.some((pass) => pass.name === state.filter);
    const onclick = (event) => (event.preventDefault(), view.set({ [key]: !isOpen }));
    const summary = h("summary", { "data-key": key, onclick }, `${passes.length} ${title}`);
    return passes.length > 0 && h("details", { open: isOpen }, summary, isOpen && passes.map(row));
  };
  view.watch(
    () => [
      view.outline,
      view.frame?.position,
      data.matches,
      state.filter,
      state.verdict,
      state.showsIdle,
      state.showsOff,
    ],
    () => {
      if (!view.outline) return;
      const { passes, isFinal } = view.outline;
      const done = stepsTaken(view.outline, view.frame.position);
      const row = (pass) => passRow(view, pass, done.get(pass) ?? 0);
      const busy = passes.filter((pass) => pass.colour != null).sort((a, b) => a.colour - b.colour);
      const declining = new Set(data.matches?.declined.map((group) => group.pass));
      busy.push(...passes.filter((pass) => pass.colour == null && (pass.isSkipped || declining.has(pass.name))));
      const others = passes.filter((pass) => !busy.includes(pass));
      clear.hidden = !state.filter;
      fill(
        list,
        busy.map(row),
        fold(
          "showsIdle",
          isFinal ? "with nothing to do" : "with nothing yet",
          others.filter((pass) => pass.isOn),
          row,
        ),
        fold(
          "showsOff",
          "not in the pipeline",
          others.filter((pass) => !pass.isOn),
          row,
        ),
      );
    },
  );
  view.watch(
    () => [view.frame?.step?.pass],
    () =>
      requestAnimationFrame(() => {
        const top = list.querySelector(".current")?.offsetTop;
        if (top < list.scrollTop || top > list.scrollTop + list.clientHeight - 44) list.scrollTop = top - 60;
      }),
  );
  return h("nav.passes", { "aria-label": "Passes" }, h("div.pane-title", h("h2", "Passes"), clear), list);
}

function stepsTaken(outline, position) {
  const done = new Map();
  for (const { pass, first, last } of runsOf(outline)) {
    if (first > position) break;
    done.set(pass, (done.get(pass) ?? 0) + Math.min(last, position) - first + 1);
  }
  return done;
}

// Names often differ only at the end, so in a narrow list they wrap and are not cut short.
const breakable = (name) => name.split(/(?<=_)/).map((word) => [word, h("wbr")]);

function passRow(view, pass, done) {
  const { name } = pass;
  const isChosen = view.state.filter === name;
  const declined = (view.data.matches?.declined ?? []).filter((group) => group.pass === name);
  const toggle = h("input", {
    type: "checkbox",
    checked: pass.isOn,
    disabled: !view.isLive || pass.isConversion,
    title: view.isLive && "Switch this pass on or off, from the cursor on",
    "aria-label": `Use ${name}`,
    "data-key": `use ${name}`,
    onchange: () => view.command({ ask: "switch", name, isOn: toggle.checked }),
  });
  const choose = () => view.set({ filter: isChosen ? null : name, verdict: null });
  const count =
    pass.steps > 0 && h("span.count", done > 0 && done < pass.steps && `${number(done)}/`, number(pass.steps));
  const showDeclined = () => view.set({ filter: name, tab: "declined" });
  const marks = [isChosen && "chosen", view.frame.step?.pass === name && "current", !pass.isOn && "off"];
  return h(
    `div.pass.${marks.filter(Boolean).join(".")}`,
    { style: `--colour: ${colourOf(pass)}` },
    toggle,
    h(
      "button.pass-name",
      { onclick: choose, title: `${name}: ${pass.summary}`, "aria-pressed": String(isChosen), "data-key": name },
      h("span", breakable(name)),
      count,
    ),
    declined.length > 0 &&
      h(
        "button.link.declined-count",
        { onclick: showDeclined, "data-key": `declined ${name}` },
        `${number(declined.reduce((sum, group) => sum + group.count, 0))} declined`,
      ),
    view.isLive && !pass.isOn && pass.steps > 0 && leftovers(view, pass),
    view.isLive && pass.isSkipped && view.outline.hasSettings && skippedConversion(view, pass),
    isChosen && readyMatches(view, pass),
  );
}

function leftovers(view, { name, steps }) {
  const onclick = deliberate(() => view.command({ ask: "drop", name }));
  return h(
    "p.aside",
    `Off from here on. ${steps === 1 ? "Its earlier step stays" : `Its ${number(steps)} earlier steps stay`}. `,
    h("button.link", { onclick, "data-key": `drop ${name}` }, steps === 1 ? "Drop it" : "Drop them"),
  );
}

function skippedConversion(view, { name }) {
  const onclick = deliberate(() => view.command({ ask: "retake", name }));
  return h("p.aside", "Skipped. ", h("button.link", { onclick, "data-key": `retake ${name}` }, "Take it again"));
}

function readyMatches(view, pass) {
  const ready = view.data.matches?.ready[pass.name];
  const isAhead = nextMatch(pass.name)(view.outline, view.frame.position) > view.frame.position;
  const row = (/** @type {Member} */ { id, label }) =>
    h(
      "button.match",
      {
        onclick: () => view.set({ verdict: id }),
        title: label,
        "aria-current": view.state.verdict === id,
        "data-key": id,
      },
      label,
    );
  return h(
    "div.ready",
    isAhead && h("button.link", { onclick: () => view.move(nextMatch(pass.name)) }, "Go to its next step"),
    view.isLive && h("p", ready ? `${counted(ready.count, "match", "matches")} ready here` : "No match is ready here"),
    ready && memberList(view, ready, row),
  );
}
