// The whole view: where its parts go, and what they all need.
import { fill, h } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { caption } from "./caption.js";
import { countdown } from "./countdown.js";
import { findings } from "./findings.js";
import { header } from "./header.js";
import { listenToKeys } from "./keys.js";
import { FIRST_MEMBERS, shownOf } from "./more.js";
import { opener } from "./opener.js";
import { passList } from "./passes.js";
import { stage } from "./stage.js";
import { tabs } from "./tabs.js";
import { timeline } from "./timeline.js";

const NOTICE_MS = 6000;
const POSTER_PAUSE_MS = 400;

export function shell(view) {
  const { root, state } = view;
  const matches = () => {
    const most = shownOf(view, "members", FIRST_MEMBERS);
    return view.outline && { ask: "matches", most, stamp: view.frame.stamp, isFinal: view.outline.isFinal };
  };
  const { element: panes, camera } = stage(view);
  const body = h(
    "div.shell",
    header(view),
    timeline(view),
    countdown(view),
    halt(view),
    findings(view),
    h("div.main", view.secondary(passList), panes, caption(view, camera), view.secondary(tabs)),
  );
  view.need("matches", matches, { canWait: true });
  // A new picture for the saved notebook keeps JupyterLab busy, which would delay the paint of a step that follows soon.
  const rest = () => ({ ask: "rest", stamp: view.frame.stamp });
  if (view.kind === "notebook") view.need("rest", rest, { canWait: true, furtherMs: POSTER_PAUSE_MS });
  view.watch(
    () => [view.outline],
    () => (body.hidden = !view.outline),
  );
  view.watch(
    () => [state.isTall],
    () => body.classList.toggle("tall", Boolean(state.isTall)),
  );

  root.tabIndex = 0;
  root.setAttribute("role", "group");
  root.setAttribute("aria-label", "Rewrite Explorer");
  root.classList.add("whole");
  root.append(...[connection(view), body, view.kind === "app" && opener(view), notices(view), waiting(view)].filter(Boolean));
  listenToKeys(view, camera);
  if (view.kind !== "notebook") root.focus();
}

function halt(view) {
  const element = h("div.halt", { role: "alert" });
  view.watch(
    () => [view.outline?.halt],
    () => {
      element.hidden = !view.outline?.halt;
      fill(element, view.outline?.halt);
    },
  );
  return element;
}

function connection(view) {
  const element = h("div.connection", { role: "alert" });
  const busy = view.kind === "notebook" ? "running a cell, or its kernel may have stopped" : "busy, or may have stopped";
  view.watch(
    () => [view.state.lost, view.state.isSilent],
    () => {
      const { lost, isSilent } = view.state;
      element.hidden = !lost && !isSilent;
      element.className = `connection ${lost ? "bad" : "unsure"}`;
      fill(element, lost ?? (isSilent && `Python has not answered yet. It may be ${busy}.`));
      view.root.classList.toggle("lost", Boolean(lost));
      if (lost) for (const part of view.root.children) part.inert = part !== element;
    },
  );
  return element;
}

function notices(view) {
  const element = h("div.notices", { role: "status" });
  const dismiss = () => view.set({ notice: null });
  let timer;
  view.watch(
    () => [view.state.notice],
    () => {
      const { notice } = view.state;
      clearTimeout(timer);
      fill(
        element,
        notice && h(`div.notice.${notice.tone}`, h("span", notice.text), iconButton("close", "Dismiss", dismiss)),
      );
      if (notice?.tone === "good") timer = setTimeout(dismiss, NOTICE_MS);
    },
  );
  return element;
}

function waiting(view) {
  const element = h("div.waiting", { role: "progressbar", "aria-label": "Waiting for Python" });
  view.watch(
    () => [view.state.isWaiting],
    () => (element.hidden = !view.state.isWaiting),
  );
  return element;
}
