// Declined matches, by pass and cause. Choosing one draws it above, with what blocks it marked.
import { emptyState, fill, h, number } from "../core/dom.js";
import { memberList } from "../parts/more.js";
import { colourOf } from "../parts/timeline.js";

export function declinedTab(view, isInFront) {
  const { state, data } = view;
  const element = h("div");
  // A click on the list of an earlier step counts for the same row of this one, once that has come.
  view.watch(
    () => [view.has("matches"), state.awaitedRow],
    () => {
      if (!state.awaitedRow || !view.has("matches")) return;
      const { pass, cause, position } = state.awaitedRow;
      const isHere = position === view.frame.position;
      const group = isHere && data.matches?.declined.find((each) => each.pass === pass && each.cause === cause);
      queueMicrotask(() => view.set({ awaitedRow: null, verdict: group ? group.members[0].id : state.verdict }));
    },
  );
  view.watch(
    () => [isInFront(), data.matches, view.has("matches"), state.filter, state.verdict, state.shown],
    () => {
      if (!isInFront() || !view.outline) return;
      element.classList.toggle("stale", Boolean(data.matches) && !view.has("matches"));
      if (!data.matches) return fill(element, emptyState("Looking at every match…"));
      const groups = data.matches.declined.filter((group) => !state.filter || group.pass === state.filter);
      const showAll = h("button.link", { onclick: () => view.set({ filter: null }) }, "Show all passes");
      fill(
        element,
        !view.isLive && h("p.note", "These are the matches still declined at the end of the run."),
        state.filter && h("p.note", `Only ${state.filter}. `, showAll),
        groups.map((group) => groupRow(view, group)),
        !groups.length &&
          emptyState(
            "Nothing is declined here",
            "To learn why a node is left alone, click it in a diagram or find it in Graph.",
          ),
      );
    },
  );
  return element;
}

function groupRow(view, /** @type {Declined} */ { pass, cause, count, isBroken, members }) {
  const choose = (id) => () =>
    view.set(view.has("matches") ? { verdict: id } : { awaitedRow: { pass, cause, position: view.frame.position } });
  const chosen = members.find(({ id }) => id === view.state.verdict);
  const colour = colourOf(view.outline.passes.find(({ name }) => name === pass));
  const member = (/** @type {Member} */ { id, label }) =>
    h(
      "button.match",
      { onclick: choose(id), "aria-current": id === chosen?.id, "data-key": `declined ${id}`, title: label },
      label,
    );
  return h(
    `div.group.${chosen ? "open" : ""}`,
    h(
      "button.row",
      { onclick: choose(members[0].id), "aria-expanded": String(Boolean(chosen)), "data-key": `${pass} ${cause}` },
      h(`span.badge.${isBroken ? "bad" : ""}`, number(count)),
      h("span.chip", { style: `--colour: ${colour}` }, pass),
      h("span.cause", h("span.note", "Needs: "), cause),
      h("span.reason", (chosen ?? members[0]).reason),
    ),
    chosen && count > 1 && h("div.members", memberList(view, { members, count }, member)),
  );
}
