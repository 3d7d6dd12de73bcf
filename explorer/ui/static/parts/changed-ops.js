// The words beside Before and After, which open into the list of all ops that go or come.
import { h } from "../core/dom.js";
import { showDialog } from "./dialog.js";

export function changedOps(/** @type {View} */ view, /** @type {StepData} */ step, /** @type {0 | 1} */ side) {
  const [remark, ops] = [step.remarks?.[side], step.ops?.[side] ?? []];
  if (ops.length < 2) return remark;
  const onclick = () => {
    const row = (/** @type {[string, string]} */ [node, op]) => {
      const choose = () => {
        close();
        view.set({ node, tab: "node", beforeStep: side ? null : view.frame.position });
      };
      return h("button.match", { onclick: choose, title: node }, h("b", op), ` ${node}`);
    };
    const close = showDialog(view, `The ops ${side ? "after" : "before"}`, h("div.long-list", ops.map(row)));
  };
  return h("button.link", { onclick, title: "List them" }, remark);
}
