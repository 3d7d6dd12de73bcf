// The selected node: its attributes, inputs, outputs and origins, and every pass's verdict on it.
import { emptyState, fill, h } from "../core/dom.js";
import { figure } from "../parts/figure.js";
import { keepButton } from "../parts/keeping.js";
import { unfolding } from "../parts/more.js";
import { passChip, stepLink } from "../parts/step-links.js";

const FIRST_ROWS = 12;
const FIRST_ENDS = 4;

export function nodeTab(view, isInFront) {
  const { state } = view;
  const element = h("div");
  const name = () => state.node ?? view.frame?.step?.node;
  const axes = () => (state.nodeAxes?.name === name() ? state.nodeAxes : null);
  view.need("node", () => {
    const { stamp, position } = view.frame ?? {};
    if (!isInFront() || !name()) return null;
    const isBefore = state.beforeStep === position;
    return { ask: "node", ...axes(), name: name(), isBefore, stamp, position, isFinal: view.outline.isFinal };
  });
  view.watch(
    () => [name(), view.has("node") && view.data.node, state.verdict, state.shown],
    () => {
      const node = view.data.node;
      element.classList.toggle("stale", Boolean(name()) && !view.has("node"));
      if (!name())
        return fill(element, emptyState("No node is selected", "Click one in a diagram, or press / to find one."));
      if (!view.has("node")) return;
      if (!node?.title) return fill(element, emptyState(`Nothing to show of ${name()}`, node?.absence));
      const drawn = node.figure && figure(node.figure, (chosen) => view.set({ nodeAxes: { ...chosen, name: name() } }));
      fill(element, h("div.columns", facts(view, node), verdicts(view, node)), drawn);
    },
  );
  return element;
}

function facts(view, /** @type {NodeData} */ node) {
  const { title, name, remark, inputs, outputs, attributes, origins, bodies } = node;
  const link = (node, text) =>
    h("button.link", { onclick: () => view.set({ node, beforeStep: view.state.beforeStep }), "data-key": `node ${node}` }, text);
  const section = (heading, rows) =>
    rows.length > 0 && [
      h("dt", heading),
      h(
        "dd",
        unfolding(view, `${name} ${heading}`, rows, FIRST_ROWS, (row) => h("div", row)),
      ),
    ];
  const inLine = (key, items, first, draw) => {
    const [shown, more] = unfolding(view, `${name} ${key}`, items, first, (each, index) => [index > 0 && ", ", draw(each)]);
    return [shown, " ", more];
  };
  const deed = (/** @type {Deed} */ { step, pass, deed }) => [stepLink(view, step), " ", passChip(view, pass), ` ${deed}`];
  const port = (word) => (/** @type {Port} */ each) => [
    each.isConstant ? link(each.name, each.name) : h("span.name", each.name),
    h("span.note", ` ${each.type}`),
    each.ends.length > 0 && [` ${word} `, inLine(each.name, each.ends, FIRST_ENDS, ([node, op]) => link(node, op))],
  ];
  const enter = (/** @type {ScopeData} */ { id, name: body }) =>
    h("button.link", { onclick: () => view.set({ tab: "graph", place: { scope: id } }) }, body);
  const locate = () => view.set({ tab: "graph", node: name, place: { around: name } });
  return h(
    "div",
    h(
      "h3.node-title",
      h("b", title),
      " ",
      h("span.name", name),
      !remark && h("button.link", { onclick: locate }, "Show in Graph"),
      typeof node.isKept === "boolean" && keepButton(view, name, node.isKept),
    ),
    remark && h("p.note", remark),
    h(
      "dl.facts",
      section(
        "Attributes",
        attributes.map(([key, text]) => [h("span.note", `${key} `), text]),
      ),
      section("Inputs", inputs.map(port("from"))),
      section("Outputs", outputs.map(port("to"))),
      section("Subgraphs", bodies.map(enter)),
      section("Made from", origins.length ? [inLine("origins", origins, FIRST_ROWS, String)] : []),
      section("History", node.history.map(deed)),
    ),
  );
}

function verdicts(view, /** @type {NodeData} */ node) {
  const row = (/** @type {VerdictRow} */ { id, pass, status, reason }) =>
    h(
      `div.group.${id === view.state.verdict ? "open" : ""}`,
      h(
        "button.row",
        { onclick: () => view.set({ verdict: id }), "data-key": `verdict ${id}` },
        h(`span.status.${status.replace(" ", "-")}`, status),
        passChip(view, pass),
        h("span.reason", reason),
      ),
    );
  const none = view.isLive
    ? "No pass has a pattern that comes near this node."
    : "No match on it is declined at the end.";
  return h(
    "div",
    h("h3", "What the passes make of it"),
    node.verdicts.map(row),
    !node.verdicts.length && h("p.note", none),
  );
}
