// The model at the cursor: a notebook saves it where the kernel runs, and the app hands it to the browser.
import { download, fill, fromBase64, h, number } from "../core/dom.js";
import { deliberate, oneAtATime } from "../core/once.js";
import { showDialog } from "./dialog.js";

const described = (position) => (position ? `after step ${number(position)}` : "before the first step");

export function saveModel(view) {
  const path = h("input", { type: "text", value: view.outline.saveAs, "aria-label": "File name", spellcheck: "false" });
  const about = h("p.note", "Going to the step that you asked for…");
  const warning = h("div.objection", { role: "alert" });
  const pinning = view.settledCommand(() => ({ ask: "pin" }));
  pinning.then((pinned) => {
    if (pinned) fill(about, `The model ${described(pinned.position)}. The path starts at the kernel's folder.`);
    else close();
  });
  const save = oneAtATime(async (/** @type {string} */ name, /** @type {boolean} */ mayReplace) => {
    const pinned = await pinning;
    const outcome = pinned && (await view.command({ ask: "save", path: name, mayReplace, pin: pinned.pin }));
    if (!outcome) return;
    if (outcome.saved) {
      if (form.isConnected) close();
      view.notify(outcome.saved);
    } else if (!form.isConnected || name !== path.value) view.notify(`Not saved. ${outcome.problem}`, "bad");
    else {
      // Replace is a button of its own, so that neither a double click nor a held Enter can answer for the user.
      const replace = h("button", { type: "button", onclick: () => save(name, true) }, "Replace");
      if (warning.childElementCount) path.focus();
      fill(warning, h("p.warning", outcome.problem), outcome.exists && replace);
    }
  });
  const onsubmit = (event) => {
    event.preventDefault();
    save(path.value, false);
  };
  path.addEventListener("input", () => fill(warning));
  const form = h("form", { onsubmit }, about, h("div.buttons", path, h("button.primary", "Save")), warning);
  const close = showDialog(view, "Save the model", form);
}

// Gives the button's click handler. Python holds one packed file, so two downloads would take each other's chunks.
export function modelDownloader(view) {
  return deliberate(() => downloadModel(view));
}

async function downloadModel(view) {
  view.notify("Preparing the download…");
  const file = await view.settledCommand(() => ({ ask: "pack" }));
  if (!file) return;
  const parts = [];
  for (let size = 0; size < file.size; size += parts.at(-1).length) {
    view.notify(`Fetching ${file.name}: ${Math.round((100 * size) / file.size)}%`);
    const chunk = await view.command({ ask: "chunk" });
    if (!chunk) return;
    parts.push(fromBase64(chunk));
  }
  download(file.name, parts);
  view.notify(`Downloaded ${file.name}, the model ${described(file.position)}.`);
}
