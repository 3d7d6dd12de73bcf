// The decisions so far as a recipe, which can be downloaded or replaced by one from a file.
import { counted, download, fill, h } from "../core/dom.js";
import { deliberate } from "../core/once.js";
import { showDialog } from "./dialog.js";
import { setKept } from "./keeping.js";
import { toBase64 } from "./opener.js";

const MOST_BYTES_SENT = 2 ** 22 + 1; // One more than a recipe may have, so that Python refuses it.

export function recipeButton(/** @type {View} */ view) {
  const onclick = deliberate(() => showRecipe(view));
  const button = h("button", { onclick, title: "Save your decisions, or open saved ones" }, "Recipe");
  view.watch(
    () => [view.outline?.hasSettings],
    () => (button.hidden = !view.isLive || !view.outline?.hasSettings),
  );
  return button;
}

async function showRecipe(/** @type {View} */ view) {
  const recipe = await view.settledCommand(() => ({ ask: "recipe" }));
  if (!recipe) return;
  const warning = h("div.stack", { role: "alert" });

  const follow = async (/** @type {File} */ file, isLenient = false) => {
    const content = await toBase64(file.slice(0, MOST_BYTES_SENT)).catch(() => null);
    if (content === null) return fill(warning, h("p.warning", `${file.name} cannot be read. Choose it again.`));
    const { name } = file;
    const outcome = await view.settledCommand(() => ({ ask: "follow", name, content, isLenient }));
    if (!outcome) return;
    const { problems, isOpen, canInsist } = outcome;
    const unfit = counted(problems.length, "decision");
    if (isOpen) {
      close();
      return view.notify(`Opened ${name}${problems.length ? `, without ${unfit}` : ""}.`);
    }
    const insist = h("button", { onclick: deliberate(() => follow(file, true)) }, `Open without ${unfit}`);
    const foot = h("div.objection", h("p.note", "Nothing has changed."), canInsist && insist);
    const lines = problems.map((each) => h("p.warning", each));
    fill(warning, h("div.stack.problems", lines), foot);
  };
  /** @type {HTMLInputElement} */
  const picker = h("input", { type: "file", accept: ".json", hidden: true, "aria-label": "Recipe file" });
  picker.addEventListener("change", () => {
    const file = picker.files?.[0];
    if (file) follow(file);
    picker.value = ""; // The same file may be chosen again once it is corrected.
  });

  const release = (/** @type {string} */ name) => {
    const onclick = () => {
      close();
      setKept(view, name, false);
    };
    return h("button.link", { onclick }, `Release ${name}`);
  };
  const save = h("button.primary", { onclick: deliberate(() => download(recipe.name, [recipe.text])) }, "Save recipe");
  const close = showDialog(
    view,
    "Recipe",
    h("p.note", "Your options, passes and decisions, for load(recipe=…) or run --recipe."),
    h("pre.source.recipe", recipe.text),
    recipe.kept.length > 0 && h("div.releases", recipe.kept.map(release)),
    h("div.buttons.even", h("button", { onclick: () => picker.click() }, "Open recipe…"), save),
    warning,
    picker,
  );
}
