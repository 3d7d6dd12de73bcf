// A field for each length that several inputs name. A decoder has dozens of inputs, and three lengths between them.
import { h } from "../core/dom.js";

/** Typing in one fills that length in wherever the file names it. `inputs` are those of `fields`. */
export function sharedLengths(/** @type {Field[]} */ fields, /** @type {HTMLInputElement[]} */ inputs) {
  const named = fields.flatMap(({ lengths = [] }) => [...new Set(lengths)]).filter((each) => /^[^\d?]/.test(each));
  const shared = [...new Set(named.filter((name, index) => named.indexOf(name) < index))];
  const spread = (/** @type {string} */ name, /** @type {string} */ text) => {
    for (const [index, { lengths = [] }] of fields.entries()) {
      if (!lengths.includes(name)) continue;
      const typed = inputs[index].value.split(",").map((each) => each.trim());
      // Left as a name, a length would be tied to its namesakes, which the user has not asked for.
      const open = lengths.map((each) => (/^\d+$/.test(each) ? each : "?"));
      const kept = typed.length === lengths.length && typed.every(Boolean) ? typed : open;
      const now = kept.map((each, axis) => (lengths[axis] === name ? text || "?" : each));
      inputs[index].value = String(now) === String(open) ? "" : now.join(", ");
    }
  };
  const field = (/** @type {string} */ name) => {
    const input = h("input", { type: "text", placeholder: "?", oninput: () => spread(name, input.value.trim()) });
    return h("label", h("span.name", name), input);
  };
  return shared.length > 0 && h("div.shared-lengths", h("span.note", "In all inputs"), shared.map(field));
}
