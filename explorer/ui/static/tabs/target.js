// The ops that the target lacks, and what holds each transpose. Choosing one draws it above.
import { emptyState, fill, h, number } from "../core/dom.js";
import { FIRST_MEMBERS, memberList, shownOf } from "../parts/more.js";
import { colourOf } from "../parts/timeline.js";

export function targetTab(/** @type {View} */ view, /** @type {() => boolean} */ isInFront) {
  const { state, data } = view;
  const element = h("div");
  const question = () => {
    const most = shownOf(view, "members", FIRST_MEMBERS);
    const { target, isFinal } = view.outline ?? {};
    return isInFront() && target && { ask: "lacking", most, stamp: view.frame.stamp, isFinal };
  };
  view.need("lacking", question, { canWait: true });
  view.watch(
    () => [isInFront(), view.outline, data.lacking, view.has("lacking"), state.verdict, state.shown],
    () => {
      if (!isInFront() || !view.outline) return;
      element.classList.toggle("stale", Boolean(data.lacking) && !view.has("lacking"));
      if (!view.outline.target) return fill(element, emptyState("There is no target", "Choose one in Settings."));
      fill(element, data.lacking ? content(view, data.lacking) : emptyState("Looking at every op…"));
    },
  );
  return element;
}

function content(/** @type {View} */ view, /** @type {Lacking} */ { ops, transposes }) {
  const transposeRow = (/** @type {Member} */ member) =>
    h(`div.group.${member.id === view.state.verdict ? "open" : ""}`, row(view, member, []));
  return [
    !view.isLive && h("p.note", "This is as at the end of the run."),
    ops.map((group) => groupRow(view, group)),
    !ops.length && !transposes.count && emptyState("Every op is supported", "The model can be saved as it is here."),
    transposes.count > 0 && [
      h("h3", `Transposes that stay: ${number(transposes.count)}`),
      memberList(view, transposes, transposeRow),
    ],
  ];
}

function groupRow(/** @type {View} */ view, /** @type {LackingOps} */ { op, pass, willGo, count, members }) {
  const chosen = members.find(({ id }) => id === view.state.verdict);
  const known = view.outline.passes.find(({ name }) => name === pass);
  const member = (/** @type {Member} */ { id, label }) =>
    h("button.match", { ...choosing(view, id), "aria-current": id === chosen?.id, title: label }, label);
  const heading = [
    h(`span.badge.${willGo ? "good" : "bad"}`, number(count)),
    h("b", op),
    known && h("span.chip", { style: `--colour: ${colourOf(known)}` }, pass),
  ];
  return h(
    `div.group.${chosen ? "open" : ""}`,
    row(view, chosen ?? members[0], heading),
    chosen && count > 1 && h("div.members", memberList(view, { members, count }, member)),
  );
}

function row(/** @type {View} */ view, /** @type {Member} */ { id, reason }, /** @type {unknown[]} */ heading) {
  return h("button.row", choosing(view, id), heading, h("span.reason", reason));
}

function choosing(/** @type {View} */ view, /** @type {string} */ id) {
  return { onclick: () => view.has("lacking") && view.set({ verdict: id }), "data-key": `lacking ${id}` };
}
