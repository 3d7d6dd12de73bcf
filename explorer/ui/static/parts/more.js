// Lists that start short. `state.shown` has the length to which the user has opened each, by a key.
import { h, number } from "../core/dom.js";

export const FIRST_MEMBERS = 40;
const AT_ONCE = 500;

/** @returns {number} */
export function shownOf(/** @type {View} */ view, /** @type {string} */ key, /** @type {number} */ first) {
  return view.state.shown?.get(key) ?? first;
}

export function moreButton(
  /** @type {View} */ view,
  /** @type {string} */ key,
  /** @type {number} */ shown,
  /** @type {number} */ total,
) {
  const onclick = () => view.set({ shown: new Map(view.state.shown).set(key, shown + AT_ONCE) });
  return (
    total > shown && h("button.link.more", { onclick, "data-key": `more ${key}` }, `and ${number(total - shown)} more`)
  );
}

/** Ready or declined matches. Python lists only as many as are shown. */
export function memberList(
  /** @type {View} */ view,
  /** @type {Members} */ { members, count },
  /** @type {(member: Member) => unknown} */ draw,
) {
  const shown = members.slice(0, shownOf(view, "members", FIRST_MEMBERS));
  return [shown.map(draw), moreButton(view, "members", shown.length, count)];
}

/**
 * The `first` few of `items`, and a button for the rest. One more takes no more room than the button would.
 * @template Item
 * @param {View} view
 * @param {string} key
 * @param {Item[]} items
 * @param {number} first
 * @param {(item: Item, index: number) => unknown} draw
 */
export function unfolding(view, key, items, first, draw) {
  const shown = shownOf(view, key, items.length === first + 1 ? items.length : first);
  return [items.slice(0, shown).map(draw), moreButton(view, key, shown, items.length)];
}
