// The model at the cursor: by module, or else all of a small scope, or part of a large one beside an overview.
import { clamp, counted, fill, h, number } from "../core/dom.js";
import { exportButton } from "../parts/exporting.js";
import { unfolding } from "../parts/more.js";
import { newCamera } from "../parts/stage.js";
import { finder } from "./finder.js";

const FIRST_BODIES = 4;

export function graphTab(view, isInFront) {
  const { state, data } = view;
  // `state.place` is where the user went: a scope, or the node to draw around. Without one a flat graph follows the
  // step. `state.modules` has the modules that are open, the one that is drawn alone, and the chosen one.
  /** @returns {GraphPlace} */
  const place = () => {
    const { isFlat, modules } = state;
    if (state.place) return { ...state.place, ...modules, isFlat, reveals: true };
    const isGrouped = data.graph?.modules && !isFlat;
    return { ...modules, isFlat, around: isGrouped ? undefined : (state.node ?? view.frame?.step?.node) };
  };
  const go = (around) => view.set({ place: { around } });
  const keptOpen = () => ({ ...state.modules, opened: data.graph?.modules?.opened ?? state.modules?.opened });
  const toggle = (id) => {
    const { opened, root } = keptOpen();
    const others = opened.filter((each) => each !== id);
    const modules = { root, chosen: id, opened: others.length < opened.length ? others : [...others, id] };
    view.set({ node: null, place: null, modules: view.isLive ? modules : { root: id } });
  };
  const camera = newCamera(view, (node, box) => {
    if (box.matches(".module")) toggle(node);
    else if (box.matches(".stub, .port")) view.set({ node, place: { around: node }, modules: keptOpen() });
    else view.set({ node, place: state.place ?? (data.graph.modules ? null : { around: place().around }) });
  });
  view.graphCamera = camera;

  const question = () => {
    const { stamp, position } = view.frame ?? {};
    const isMarked = view.has("matches");
    return isInFront() && view.outline && { ask: "graph", place: place(), stamp, position, isMarked };
  };
  view.need("graph", question, { canWait: true });
  view.watch(
    () => [view.frame?.stamp],
    () => {
      state.place = state.place?.scope ? { scope: state.place.scope } : null;
      state.modules = keptOpen();
    },
  );
  let drawn = null;
  view.watch(
    () => [data.graph],
    () => {
      draw(camera, data.graph, drawn);
      drawn = data.graph;
    },
  );
  view.watch(
    () => [data.graph, state.node],
    () => {
      // A weight that was looked for is drawn on the op that reads it.
      const sought = state.place?.around === state.node && data.graph?.around;
      camera.select(sought || (state.node ?? data.graph?.around ?? data.graph?.modules?.chosen?.id));
    },
  );

  const viewport = camera.viewport();
  view.watch(
    () => [view.has("graph")],
    () => viewport.classList.toggle("stale", !view.has("graph")),
  );
  const exported = (form) =>
    view.settledCommand(() => ({ ask: "export_graph", place: place(), form, position: view.frame.position }));
  const key = h("span.marks", h("span.mark.ready"), "ready", h("span.mark.declined"), "declined");
  const lacking = h("span", h("span.mark.unsupported"), "unsupported");
  key.append(lacking);
  view.watch(
    () => [view.outline?.target],
    () => (lacking.hidden = !view.outline?.target),
  );
  const tools = [camera.controls(), exportButton(view, "Export the graph", ["svg"], exported)];
  const head = h("div.graph-head", trail(view), key, grouping(view), tools);
  const body = h("div.graph-body", viewport, overview(view, go), foot(view, go));
  return [finder(view, isInFront), h("div.graph-pane", head, body)];
}

// Opening a module or taking a step leaves the rest of a grouped graph where it is.
function draw(camera, /** @type {GraphData} */ graph, /** @type {GraphData} */ last) {
  const wanted = graph?.around ?? graph?.modules?.chosen?.id ?? graph?.first;
  const isWanted = (box) => box.dataset.name === wanted;
  if (!graph?.modules) return camera.show(graph?.picture, isWanted);
  const isSameRoot = last?.modules && String(last.modules.trail) === String(graph.modules.trail);
  const isNewNode = graph.around && graph.around !== last?.around;
  if (isSameRoot && !isNewNode) camera.replace(graph.picture, graph.modules.chosen?.id);
  else camera.show({ ...graph.picture, fitsWidth: true }, wanted ? isWanted : isFirstInSight);
}

// Where the model is wider than the view, its repeated layers matter more than what lies beside them.
function isFirstInSight(box) {
  const stack = box.closest(".drawing").querySelector(".node.module:has(.layer)");
  return stack ? box === stack : box.matches(".module, .input");
}

function trail(view) {
  const element = h("div.trail");
  view.watch(
    () => [view.data.graph],
    () => {
      if (!view.data.graph) return;
      const { path, shown, total, remark, modules } = view.data.graph;
      const toModule = (root) => ({ place: null, modules: { opened: view.state.modules?.opened, root } });
      const stops = [
        ...path.map(({ id, name }) => ({ name, changes: modules ? toModule("") : { place: { scope: id } } })),
        ...(modules?.trail ?? []).map(([id, name]) => ({ name, changes: toModule(id) })),
      ];
      const stop = ({ name, changes }, index) => [
        index > 0 && " › ",
        index < stops.length - 1 ? h("button.link", { onclick: () => view.set(changes) }, name) : h("b", name),
      ];
      const extent = shown < total ? `${number(shown)} of ${counted(total, "node")}` : counted(total, "node");
      fill(element, stops.map(stop), h("span.note", ` · ${extent}${remark ? ` · ${remark}` : ""}`));
    },
  );
  return element;
}

function grouping(view) {
  const element = h("div.picker.grouping");
  const choice = (label, isFlat) =>
    h(
      "button",
      {
        onclick: () => view.set({ isFlat, place: view.state.node ? { around: view.state.node } : null }),
        "aria-pressed": String(isFlat === Boolean(view.state.isFlat)),
        "data-key": label,
      },
      label,
    );
  view.watch(
    () => [view.data.graph?.canGroup, view.state.isFlat],
    () => fill(element, view.data.graph?.canGroup && [choice("Modules", false), choice("Flat", true)]),
  );
  return element;
}

function foot(view, go) {
  const { state, data } = view;
  const element = h("div.graph-foot");
  const enter = (/** @type {ScopeData} */ { id, name }) =>
    h("button", { onclick: () => view.set({ place: { scope: id }, node: null }) }, `Enter ${name}`);
  view.watch(
    () => [data.graph, state.node, state.shown],
    () => {
      if (!data.graph) return;
      const { shown, total, bodies } = data.graph;
      const inside = bodies.filter(({ owner }) => !state.node || owner === state.node);
      fill(
        element,
        state.node && h("button", { onclick: () => view.set({ tab: "node" }) }, "Inspect ", h("span.name", state.node)),
        state.node && shown < total && h("button", { onclick: () => go(state.node) }, "Centre on it"),
        unfolding(view, "bodies", inside, FIRST_BODIES, enter),
      );
    },
  );
  return element;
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
