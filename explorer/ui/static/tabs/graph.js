// The model at the cursor: all of a small scope, or part of a large one beside an overview. With search and op counts.
import { clamp, counted, fill, h, number } from "../core/dom.js";
import { opCounts } from "../parts/counts.js";
import { newCamera } from "../parts/stage.js";

export function graphTab(view, isInFront) {
  const { state, data } = view;
  // `place` is where the user went: a scope, or the node to draw around. Without one the graph follows the step.
  const place = () => state.place ?? { around: state.node ?? view.frame?.step?.node };
  const go = (around) => view.set({ place: { around } });
  const camera = newCamera(view, (node, box) =>
    box.matches(".stub") ? go(node) : view.set({ node, place: place() }),
  );
  view.graphCamera = camera;

  const question = () => {
    const { stamp, position } = view.frame ?? {};
    const { scope, around } = place();
    return (
      isInFront() && view.outline && { ask: "graph", scope, around, stamp, position, isMarked: view.has("matches") }
    );
  };
  view.need("graph", question, { canWait: true });
  view.watch(
    () => [view.frame?.stamp],
    () => (state.place = state.place?.scope ? { scope: state.place.scope } : null),
  );
  view.watch(
    () => [data.graph],
    () => camera.show(data.graph?.picture, (box) => box.dataset.name === (data.graph.around ?? data.graph.first)),
  );
  view.watch(
    () => [data.graph, state.node],
    () => camera.select(state.node ?? data.graph?.around),
  );

  const viewport = camera.viewport();
  view.watch(
    () => [view.has("graph")],
    () => viewport.classList.toggle("stale", !view.has("graph")),
  );
  const foot = h("div.graph-foot");
  const trail = h("div.trail");
  view.watch(
    () => [data.graph, state.node],
    () => {
      if (!data.graph) return;
      const { path, shown, total, remark, bodies } = data.graph;
      const enter = (/** @type {ScopeData} */ { id, name }) =>
        h("button.link", { onclick: () => view.set({ place: { scope: id } }) }, name);
      const extent = shown < total ? `${number(shown)} of ${counted(total, "node")}` : counted(total, "node");
      fill(
        trail,
        path.map((scope, index) => [index > 0 && " › ", index < path.length - 1 ? enter(scope) : h("b", scope.name)]),
      );
      trail.append(h("span.note", ` · ${extent}${remark ? ` · ${remark}` : ""}`));
      const inside = bodies.filter(({ owner }) => !state.node || owner === state.node);
      fill(
        foot,
        state.node && h("button", { onclick: () => view.set({ tab: "node" }) }, "Inspect ", h("span.name", state.node)),
        state.node && shown < total && h("button", { onclick: () => go(state.node) }, "Centre on it"),
        inside
          .slice(0, 4)
          .map(({ id, name }) =>
            h("button", { onclick: () => view.set({ place: { scope: id }, node: null }) }, `Enter ${name}`),
          ),
      );
    },
  );
  const key = h("span.marks", h("span.mark.ready"), "ready", h("span.mark.declined"), "declined");
  const head = h("div.graph-head", trail, key, camera.controls());
  return [finder(view, isInFront), h("div.graph-pane", head, h("div.graph-body", viewport, overview(view, go), foot))];
}

function finder(view, isInFront) {
  const { state, data } = view;
  const results = h("div.results");
  const pick = (node) => view.set({ node, place: { around: node } });
  const search = (query) => view.set({ query });
  const input = h("input", {
    type: "search",
    placeholder: "Find by name or op",
    "aria-label": "Find by name or op",
    oninput: () => search(input.value),
    onkeydown: async ({ key }) => {
      if (key === "Escape") view.root.focus({ preventScroll: true });
      if (key !== "Enter") return;
      const first = (await view.command(question()))?.found[0];
      if (first) pick(first[0]);
    },
  });
  const question = () => ({
    ask: "search",
    query: state.query ?? "",
    stamp: view.frame.stamp,
    position: view.frame.position,
  });
  view.watch(
    () => [state.query],
    () => (input.value = state.query ?? ""),
  );
  view.need("search", () => isInFront() && state.query?.trim() && question());
  view.watch(
    () => [data.graph, data.search, state.query?.trim(), state.node],
    () => {
      if (!state.query?.trim()) {
        const [moment, ops] = view.isLive ? ["now", data.graph?.ops] : ["at the end", view.outline?.ops];
        return fill(results, data.graph && [h("h3", `Ops as loaded → ${moment}`), opCounts(ops, search)]);
      }
      const { found = [], count = 0 } = data.search ?? {};
      const row = ([name, op]) =>
        h(
          "button.match",
          { onclick: () => pick(name), title: name, "aria-current": name === state.node, "data-key": `found ${name}` },
          h("b", op),
          " ",
          name,
        );
      fill(results, h("h3", count ? counted(count, "node") : "No node has that in its name or op"), found.map(row));
    },
  );
  return h("div.finder", input, results);
}

// The whole scope from top to bottom, with its marks and the part that is drawn. A click goes there.
function overview(view, go) {
  const onclick = ({ clientY }) => {
    const { top, height } = element.getBoundingClientRect();
    const bins = view.data.graph.overview;
    go(bins[clamp(Math.floor(((clientY - top) / height) * bins.length), 0, bins.length - 1)].node);
  };
  const element = h("div.overview", { onclick, title: "The whole graph, from inputs to outputs. Click to go there." });
  view.watch(
    () => [view.data.graph],
    () => {
      const bins = view.data.graph?.overview ?? [];
      element.hidden = !bins.length;
      const at = bins.findIndex(({ isCentre }) => isCentre);
      fill(
        element,
        bins.map(({ mark, isShown }) => h(`div.${mark}.${isShown ? "shown" : ""}`)),
        at >= 0 && h("div.here", { style: `--at: ${(at + 0.5) / bins.length}` }),
      );
    },
  );
  return element;
}
