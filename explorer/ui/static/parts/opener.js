// The app's first page: pick an example, or drop a model anywhere.
import { fill, h } from "../core/dom.js";
import { icon } from "../core/icons.js";

const CHUNK_BYTES = 3 * 2 ** 20;

export function opener(view) {
  const { root, state } = view;
  const status = h("div.upload", { role: "status" });
  const examples = h("div.examples");
  const back = h("button", { onclick: () => view.set({ isOpening: false }) }, "Back to the open model");
  const input = h("input", { type: "file", hidden: true, onchange: () => input.files[0] && upload(input.files[0]) });
  const second = h("input", { type: "file", hidden: true, "aria-label": "Second model" });
  second.addEventListener("change", () => second.files[0] && upload(second.files[0], true));
  const compare = h("button", { onclick: () => second.click() });
  const limit = h("span.note");
  let isBusy = false;

  const report = (text, share) => fill(status, h("progress", { value: share, "aria-label": text }), h("span", text));
  const warn = (text) => fill(status, h("p.warning", { role: "alert" }, text));
  const open = async (steps) => {
    if (isBusy) return;
    isBusy = true;
    view.set({ isOpening: true, playing: false, notice: null });
    try {
      await steps();
      fill(status);
      view.startAfresh();
      root.focus();
    } catch (error) {
      warn(error.message);
    }
    input.value = second.value = "";
    isBusy = false;
  };
  const upload = (file, isSecond = false) =>
    open(async () => {
      await view.channel.ask({ ask: "upload", name: file.name, size: file.size });
      for (let sent = 0; sent < file.size; sent += CHUNK_BYTES) {
        report(`Uploading ${file.name}`, sent / file.size);
        await view.channel.ask({ ask: "append", chunk: await toBase64(file.slice(sent, sent + CHUNK_BYTES)) });
      }
      report(`Reading ${file.name}`);
      await view.channel.ask({ ask: "open", isSecond });
    });
  const example = ([name, about]) => {
    const onclick = () => open(() => (report(`Building ${name}`), view.channel.ask({ ask: "example", name })));
    return h("button", { onclick }, h("b", name), h("span", about.replaceAll("`", "")));
  };

  const element = h(
    "div.opener",
    h("h1", "Rewrite Explorer"),
    h("p", "Step through the rewrites of a neural network, and see why each was or was not made."),
    h(
      "button.drop",
      { onclick: () => input.click() },
      icon("download"),
      h("b", "Drop a model here, or choose a file"),
      limit,
    ),
    input,
    compare,
    second,
    status,
    h("h2", "Or start from an example"),
    examples,
    back,
  );
  root.addEventListener("dragover", (event) => event.preventDefault());
  root.addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files[0]) upload(event.dataTransfer.files[0]);
  });
  view.command({ ask: "offer" }).then((offer) => {
    if (offer.problem) warn(offer.problem);
    fill(limit, `ONNX, TFLite or Circle, up to ${offer.limit}. It stays on this computer.`);
    fill(examples, Object.entries(offer.examples).map(example));
  });
  view.watch(
    () => [state.isOpening, view.frame, view.outline],
    () => {
      element.hidden = !view.frame || (Boolean(view.outline) && !state.isOpening);
      back.hidden = compare.hidden = !view.outline;
      fill(compare, `Compare ${view.outline?.name} with what another tool made of it…`);
      if (element.hidden && view.outline) fill(status);
      root.classList.toggle("opening", !element.hidden);
    },
  );
  return element;
}

export function toBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(new Error("That cannot be read as a file. Drop the model itself, not its folder."));
    reader.readAsDataURL(blob);
  });
}
