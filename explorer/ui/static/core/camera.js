// Pan and zoom for one or more viewports, which move as one. Fitting shrinks only to keep something in sight.
import { clamp, h } from "./dom.js";
import { iconButton } from "./icons.js";

const MARGIN = 10;
// Few sizes keep the picture steady from step to step, and let the browser reuse its glyphs.
const FITS = [1.8, 1.45, 1.2];
const SHRUNK = [1, 0.85, 0.7];
const USUAL_HEIGHT = 300;
const ZOOM = { least: 0.25, most: 4, step: 1.25 };
const OPENED_TOP = 48;
const DRAG_PIXELS = 4;

export class Camera {
  #viewports = [];
  /** @type {Picture & {focus: any, vital?: string, fitsWidth?: boolean}} */ #picture = null;
  #x = 0;
  #y = 0;
  #scale = 1;
  #isFitted = true;

  // `onpick` hears the name of a clicked box, and its element.
  // The wheel pans only where it would not otherwise scroll a page.
  constructor(onpick, { wheelPans }) {
    Object.assign(this, { onpick, wheelPans });
  }

  viewport() {
    const sheet = h("div.drawing");
    const element = h("div.viewport", sheet);
    const viewport = { element, sheet, width: 0, height: 0 };
    this.#viewports.push(viewport);
    new ResizeObserver(([{ contentRect }]) => {
      Object.assign(viewport, { width: contentRect.width, height: contentRect.height });
      if (this.#isFitted) this.fit();
      else this.#place();
    }).observe(element);
    element.addEventListener("pointerdown", (event) => this.#drag(event, element));
    element.addEventListener("wheel", (event) => this.#wheel(event, viewport), { passive: false });
    element.addEventListener("pointerover", ({ target }) => this.#light(target.closest(".node")));
    element.addEventListener("pointerleave", () => this.#light(null));
    return element;
  }

  controls() {
    return [
      iconButton("minus", "Zoom out", () => this.zoom(-1), "−"),
      iconButton("plus", "Zoom in", () => this.zoom(1), "+"),
      iconButton("centre", "Recentre", () => this.fit(), "0"),
    ];
  }

  // `picture` has a size and an SVG for each viewport. `focus` selects the boxes that should be in sight, and
  // `vital` is a selector for those of which one must be, at the cost of the others.
  show(/** @type {Picture & {fitsWidth?: boolean}} */ picture, focus, vital = "") {
    this.#viewports.forEach(({ sheet }, index) => (sheet.innerHTML = picture?.svgs[index] ?? ""));
    this.#picture = picture && { ...picture, focus, vital };
    this.fit();
  }

  // Another picture of the same thing. The box called `anchor`, or else the one nearest the middle, keeps its place.
  replace(/** @type {Picture} */ picture, anchor) {
    const { element, sheet, height } = this.#viewports[0];
    const frame = element.getBoundingClientRect();
    const spot = (box) => {
      const { left, right, top } = box.getBoundingClientRect();
      return { box, x: (left + right - frame.left - frame.right) / 2, y: top - frame.top };
    };
    const remoteness = ({ box, x, y }) => (box.dataset.name === anchor ? -1 : Math.hypot(x, y - height / 2));
    const before = this.#boxes().map(spot).sort((a, b) => remoteness(a) - remoteness(b));
    sheet.innerHTML = picture.svgs[0];
    Object.assign(this.#picture, picture);
    const heirs = new Map(this.#boxes().map((box) => [box.classList[1] + box.dataset.name, box]));
    const heirOf = ({ box }) => heirs.get(box.classList[1] + box.dataset.name);
    const was = before.find(heirOf);
    if (!was) return this.fit();
    const now = spot(heirOf(was));
    // A module that has just opened moves to the middle, and as far up as it takes to show what is in it.
    if (now.box.matches(".open") && !was.box.matches(".open")) {
      const size = now.box.previousElementSibling.getBoundingClientRect();
      was.x = 0;
      was.y = Math.min(was.y, Math.max(height - size.height - MARGIN, OPENED_TOP));
    }
    const staysFitted = this.#isFitted && !anchor;
    this.pan(was.x - now.x, was.y - now.y);
    this.#isFitted = staysFitted;
  }

  select(name) {
    for (const box of this.#boxes()) box.classList.toggle("selected", box.dataset.name === name);
  }

  fit() {
    const { width, height } = this.#viewports[0];
    const picture = this.#picture;
    this.#isFitted = true;
    if (!picture || !width) return;
    const room = { width: width - 2 * MARGIN, height: height - 2 * MARGIN };
    const most = Math.min(room.width / picture.width, room.height / picture.height, height / USUAL_HEIGHT);
    // A graph of modules is about to grow, so it is hardly enlarged.
    this.#scale = FITS.slice(picture.fitsWidth ? -1 : 0).find((scale) => scale <= most) ?? 1;
    const overflows = picture.width > room.width || picture.height > room.height;
    const focus = (overflows && this.#focusBox(picture.focus)) || { left: 0, top: 0, right: picture.width, bottom: 0 };
    if (overflows && picture.fitsWidth) {
      this.#scale = clamp(Math.floor((20 * room.width) / picture.width) / 20, SHRUNK.at(-1), 1);
    } else if (focus.bottom) {
      const [across, down] = [focus.right - focus.left, focus.bottom - focus.top];
      this.#scale = SHRUNK.find((scale) => across * scale <= room.width && down * scale <= room.height) ?? SHRUNK.at(-1);
    }
    room.width /= Math.min(this.#scale, 1);
    room.height /= Math.min(this.#scale, 1);
    const centre = (middle, length, space) =>
      length <= space ? length / 2 : clamp(middle, space / 2, length - space / 2);
    this.#x = centre((focus.left + focus.right) / 2, picture.width, room.width);
    this.#y = centre(
      Math.min((focus.top + focus.bottom) / 2, focus.top + room.height / 2),
      picture.height,
      room.height,
    );
    const vitalBox = overflows && picture.vital && this.#boxes().find((box) => box.matches(picture.vital));
    const vital = vitalBox && this.#focusBox((box) => box === vitalBox);
    if (vital) {
      this.#x = clamp(this.#x, vital.right - room.width / 2, vital.left + room.width / 2);
      this.#y = clamp(this.#y, vital.bottom - room.height / 2, vital.top + room.height / 2);
    }
    this.#place();
  }

  zoom(steps, offsetX = 0, offsetY = 0) {
    const scale = clamp(this.#scale * ZOOM.step ** steps, ZOOM.least, ZOOM.most);
    const shift = 1 / this.#scale - 1 / scale;
    this.#scale = scale;
    this.pan(-offsetX * shift * scale, -offsetY * shift * scale);
  }

  pan(right, down) {
    if (!this.#picture) return;
    this.#x = clamp(this.#x - right / this.#scale, 0, this.#picture.width);
    this.#y = clamp(this.#y - down / this.#scale, 0, this.#picture.height);
    this.#isFitted = false;
    this.#place();
  }

  #boxes() {
    return this.#viewports.flatMap(({ sheet }) => [...sheet.querySelectorAll(".node")]);
  }

  #focusBox(isWanted) {
    const edges = this.#boxes()
      .filter(isWanted)
      .map((box) => {
        const sheet = box.closest(".drawing").getBoundingClientRect();
        const { left, top, right, bottom } = box.getBoundingClientRect();
        const unit = this.#picture.width / sheet.width;
        return [left - sheet.left, top - sheet.top, right - sheet.left, bottom - sheet.top].map((each) => each * unit);
      })
      .filter(([left]) => Number.isFinite(left));
    if (!edges.length) return null;
    const [left, top, right, bottom] = [0, 1, 2, 3].map((side) =>
      (side < 2 ? Math.min : Math.max)(...edges.map((each) => each[side])),
    );
    return { left, top, right, bottom };
  }

  #place() {
    const scale = this.#scale;
    for (const { element, sheet, width, height } of this.#picture ? this.#viewports : []) {
      const left = Math.round(width / 2 - this.#x * scale);
      const top = Math.round(height / 2 - this.#y * scale);
      sheet.style.transform = `translate(${left}px, ${top}px) scale(${scale})`;
      const hidden = {
        left: -left,
        top: -top,
        right: left + this.#picture.width * scale - width,
        bottom: top + this.#picture.height * scale - height,
      };
      for (const [side, length] of Object.entries(hidden)) element.classList.toggle(`more-${side}`, length > 4);
    }
  }

  #light(hovered) {
    for (const box of this.#boxes()) box.classList.toggle("lit", box.dataset.twin === hovered?.dataset.twin);
  }

  #wheel(event, { element, width, height }) {
    if (event.ctrlKey || event.metaKey) {
      const { left, top } = element.getBoundingClientRect();
      this.zoom(clamp(-event.deltaY / 60, -1, 1), event.clientX - left - width / 2, event.clientY - top - height / 2);
    } else if (this.wheelPans()) this.pan(-event.deltaX, -event.deltaY);
    else return;
    event.preventDefault();
  }

  #drag(start, element) {
    if (start.button) return;
    const dragging = new AbortController();
    const options = { signal: dragging.signal };
    let last = start;
    const follow = (event) => {
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (last === start && Math.hypot(right, down) < DRAG_PIXELS) return;
      this.pan(right, down);
      last = event;
    };
    const box = start.target.closest(".node");
    const pick = () => last === start && box && this.onpick(box.dataset.name, box);
    element.setPointerCapture(start.pointerId);
    element.addEventListener("pointermove", follow, options);
    element.addEventListener("pointerup", pick, options);
    element.addEventListener("lostpointercapture", () => dragging.abort(), options);
  }
}
