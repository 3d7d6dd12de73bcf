// Brings a tensor's figure to life: a choice of axes, and the arithmetic of the element under the pointer.
import { clamp, fill, h, markup } from "../core/dom.js";

export function figure(/** @type {TensorFigure} */ { html, cells }, onaxes) {
  const element = markup("div", html).firstElementChild;
  if (onaxes && cells?.axes.length > 1) element.querySelector(".sheet-foot").prepend(axisChoice(cells, onaxes));
  if (cells) readOut(element, cells);
  return element;
}

function axisChoice(/** @type {Cells} */ { axes, down, across }, onaxes) {
  const select = (label, options, chosen, onchange) =>
    h(
      "label",
      label,
      h(
        "select",
        { "data-key": label, "aria-label": label, onchange: ({ target }) => onchange(JSON.parse(target.value)) },
        options.map(([value, name]) => h("option", { value: String(value), selected: value === chosen }, name)),
      ),
    );
  const others = axes.filter(([axis]) => axis !== down);
  return h(
    "div.axes",
    select("Down", axes, down, (axis) => onaxes({ down: axis, across: null })),
    others.length > 1 &&
      select("Across", [[null, "the rest"], ...others], across.length > 1 ? null : across[0], (axis) =>
        onaxes({ down, across: axis }),
      ),
  );
}

function readOut(element, /** @type {Cells} */ { shape, size, elements, symbol, arithmetic, terms }) {
  const readout = element.querySelector(".readout");
  const hint = [...readout.childNodes];
  const maps = [...element.querySelectorAll("[data-term] .map")];
  const markers = maps.map((map) => map.appendChild(h("div.marker", { hidden: true })));
  const texts = terms.map((term) => term?.texts.split(" "));

  const point = ({ clientX, clientY, currentTarget }) => {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const row = clamp(Math.floor(((clientY - top) / height) * size[0]), 0, size[0] - 1);
    const column = clamp(Math.floor(((clientX - left) / width) * size[1]), 0, size[1] - 1);
    const text = (_, place) => {
      const [rows, columns] = terms[place].size;
      return texts[place][(row % rows) * columns + (column % columns)];
    };
    const index = unravel(elements[row * size[1] + column], shape);
    fill(readout, h("b", `${symbol}[${index}] = ${arithmetic.replace(/\{(\d+)\}/g, text)}`));
    for (const marker of markers) {
      const { naturalHeight: rows, naturalWidth: columns } = marker.previousElementSibling;
      const box = {
        top: (row % rows) / rows,
        left: (column % columns) / columns,
        height: 1 / rows,
        width: 1 / columns,
      };
      for (const [side, share] of Object.entries(box)) marker.style[side] = `${share * 100}%`;
      marker.hidden = false;
    }
  };
  const leave = () => {
    fill(readout, hint);
    for (const marker of markers) marker.hidden = true;
  };
  for (const map of maps) {
    map.addEventListener("pointermove", point);
    map.addEventListener("pointerleave", leave);
  }
}

function unravel(flat, shape) {
  return shape.map((length, axis) => Math.floor(flat / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % length);
}
