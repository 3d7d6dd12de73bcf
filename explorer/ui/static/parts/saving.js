// The model at the cursor: a notebook saves it where the kernel runs, and the app hands it to the browser.
import { download, fill, fromBase64, h } from "../core/dom.js";
import { showDialog } from "./dialog.js";

export function saveModel(view) {
  const path = h("input", { type: "text", value: view.outline.saveAs, "aria-label": "File name", spellcheck: "false" });
  const warning = h("p.warning", { role: "alert" });
  const submit = h("button.primary", "Save");
  let mayReplace = false;
  const warn = (text, replaces) => {
    mayReplace = replaces;
    fill(warning, text);
    fill(submit, replaces ? "Replace" : "Save");
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const outcome = await view.command({ ask: "save", path: path.value, mayReplace });
    if (!outcome?.saved) return warn(outcome?.problem, Boolean(outcome?.exists));
    close();
    view.notify(outcome.saved);
  };
  path.addEventListener("input", () => warn("", false));
  const about = h(
    "p.note",
    `The model as it is after step ${view.frame.position}. The path starts at the kernel's folder.`,
  );
  const close = showDialog(
    view,
    "Save the model",
    h("form", { onsubmit }, about, h("div.buttons", path, submit), warning),
  );
}

export async function downloadModel(view) {
  const file = await view.command({ ask: "pack" });
  if (!file) return;
  const parts = [];
  for (let size = 0; size < file.size; size += parts.at(-1).length) {
    view.notify(`Fetching ${file.name}: ${Math.round((100 * size) / file.size)}%`);
    const piece = await view.command({ ask: "piece" });
    if (!piece) return;
    parts.push(fromBase64(piece));
  }
  download(file.name, parts);
  view.notify(`Downloaded ${file.name}.`);
}
