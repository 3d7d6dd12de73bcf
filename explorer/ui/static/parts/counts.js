// How many of each op there were and are, as rows of `[op, before, after]`.
import { h, number } from "../core/dom.js";

export function opCounts(/** @type {GraphData["ops"]} */ rows, /** @type {Function | null} */ onpick = null) {
  const most = Math.max(1, ...rows.flatMap(([, ...counts]) => counts));
  const row = ([op, before, after]) =>
    h(
      `tr.${after < before ? "fewer" : after > before ? "more" : "same"}`,
      h("td", { title: op }, onpick ? h("button.link", { onclick: () => onpick(op), "data-key": `op ${op}` }, op) : op),
      h("td.bars", { style: `--before: ${before / most}; --after: ${after / most}` }, h("span")),
      h("td", before !== after && `${number(before)} → `, h("b", number(after))),
    );
  return h("table.counts", { "aria-label": "Op counts" }, h("tbody", rows.map(row)));
}
