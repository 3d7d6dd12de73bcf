import { h, markup } from "./dom.js";

const PATHS = {
  first: "M4 3.5v9M12 3.5 7.5 8l4.5 4.5",
  previous: "M10 3.5 5.5 8l4.5 4.5",
  next: "M6 3.5 10.5 8 6 12.5",
  last: "M12 3.5v9M4 3.5 8.5 8 4 12.5",
  previousPass: "M7.5 3.5 3 8l4.5 4.5M12.5 3.5 8 8l4.5 4.5",
  nextPass: "M8.5 3.5 13 8l-4.5 4.5M3.5 3.5 8 8l-4.5 4.5",
  play: "M5 3.2v9.6L12.5 8z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  centre: "M8 2v2.5M8 11.5V14M2 8h2.5M11.5 8H14M8 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7",
  download: "M8 2.5v7.5M4.8 7 8 10.2 11.2 7M3 13h10",
  expand: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  up: "M3.5 10 8 5.5l4.5 4.5",
  down: "M3.5 6 8 10.5 12.5 6",
  close: "M4 4l8 8M12 4l-8 8",
  settings: "M2.5 5h6M11.5 5h2M2.5 11h2M7.5 11h6M10 3.4a1.6 1.6 0 1 0 0 3.2 1.6 1.6 0 0 0 0-3.2M6 9.4a1.6 1.6 0 1 0 0 3.2 1.6 1.6 0 0 0 0-3.2",
  help: "M5.7 5.8a2.3 2.3 0 1 1 3.5 2C8.4 8.3 8 8.7 8 9.6M8 12.4v.1",
};

export const icon = (name) =>
  markup("span.icon", `<svg viewBox="0 0 16 16" aria-hidden="true"><path d="${PATHS[name]}"/></svg>`);

export const iconButton = (name, label, onclick, key) =>
  h("button.plain", { "aria-label": label, title: key ? `${label} (${key})` : label, onclick }, icon(name));
