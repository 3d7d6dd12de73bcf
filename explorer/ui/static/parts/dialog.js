// A small window over the view, which leaves the rest of a notebook usable. Returns a function that closes it.
import { h } from "../core/dom.js";
import { isForHost } from "../core/host-keys.js";
import { iconButton } from "../core/icons.js";

export function showDialog(view, title, ...content) {
  const behind = view.root.querySelector(".shell");
  const opener = view.root.getRootNode().activeElement;
  const close = () => {
    veil.remove();
    behind.inert = false;
    (opener?.isConnected ? opener : view.root).focus({ preventScroll: true });
  };
  const onkeydown = (event) => {
    if (!isForHost(event)) event.stopPropagation();
    if (event.key === "Escape") close();
  };
  const head = h("div.dialog-title", h("h2", title), iconButton("close", "Close", close, "Escape"));
  const dialog = h("div.dialog", { role: "dialog", "aria-label": title, tabindex: -1 }, head, content);
  // The second half of a double click on the opener lands on the veil. It neither closes it nor takes the focus.
  const onmousedown = (event) => event.target === veil && event.preventDefault();
  const onclick = ({ target, detail }) => target === veil && detail < 2 && close();
  const veil = h("div.veil", { onkeydown, onmousedown, onclick }, dialog);
  view.root.append(veil);
  behind.inert = true;
  (dialog.querySelector("input") ?? dialog).focus();
  return close;
}
