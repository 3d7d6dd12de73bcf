// Beside the graph: search, or else the chosen module, or else the model's op counts.
import { counted, fill, h, number } from "../core/dom.js";
import { to } from "../core/moves.js";
import { opCounts } from "../parts/counts.js";
import { moreButton, shownOf } from "../parts/more.js";
import { moduleDetails } from "./module.js";

const FIRST_FOUND = 60;

export function finder(/** @type {View} */ view, /** @type {() => boolean} */ isInFront) {
  const { state, data } = view;
  const results = h("div.results");
  const search = (/** @type {string} */ query) => view.set({ query });
  const key = () => `found ${state.query}`;
  const question = () => {
    const { stamp, position } = view.frame;
    return { ask: "search", query: state.query ?? "", most: shownOf(view, key(), FIRST_FOUND), stamp, position };
  };
  const onkeydown = async (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Escape") view.root.focus({ preventScroll: true });
    const first = event.key === "Enter" && (await view.command(question()))?.found[0];
    if (first) pick(view, first);
  };
  const label = "Find an op, weight or module";
  const oninput = () => search(input.value);
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, oninput, onkeydown });
  view.watch(
    () => [state.query],
    () => {
      input.value = state.query ?? "";
    },
  );
  view.need("search", () => isInFront() && state.query?.trim() && question());

  const hits = () => {
    const { found = [], count = 0 } = data.search ?? {};
    return [
      h("h3", count ? counted(count, "result") : "Nothing has that in its name or op"),
      found.map((hit) => hitRow(view, hit)),
      moreButton(view, key(), found.length, count),
    ];
  };
  const summary = () => {
    if (!data.graph) return null;
    const chosen = data.graph.modules?.chosen;
    if (chosen) return moduleDetails(view, chosen, search);
    const [moment, ops] = view.isLive ? ["now", data.graph.ops] : ["at the end", view.outline?.ops];
    return [h("h3", `Ops as loaded → ${moment}`), opCounts(ops ?? [], search)];
  };
  view.watch(
    () => [data.graph, data.search, state.query?.trim(), state.node, state.shown],
    () => fill(results, state.query?.trim() ? hits() : summary()),
  );
  return h("div.finder", input, results);
}

function pick(/** @type {View} */ view, /** @type {Hit} */ { name, module, removedBy }) {
  if (removedBy) {
    view.move(to(removedBy));
    view.set({ node: name, beforeStep: removedBy, tab: "node" });
  } else if (module) {
    const opened = [...(view.data.graph?.modules?.opened ?? []), module];
    const root = view.isLive ? "" : module;
    view.set({ node: null, query: "", place: null, isFlat: false, modules: { opened, root, chosen: module } });
  } else view.set({ node: name, place: { around: name } });
}

function hitRow(/** @type {View} */ view, /** @type {Hit} */ hit) {
  const { name, title, removedBy } = hit;
  return h(
    `button.match.${removedBy ? "gone" : ""}`,
    {
      onclick: () => pick(view, hit),
      title: name,
      "aria-current": name === view.state.node,
      "data-key": `found ${name}`,
    },
    h("b", title),
    ` ${name}`,
    removedBy && h("span.note", ` removed by step ${number(removedBy)}`),
  );
}
