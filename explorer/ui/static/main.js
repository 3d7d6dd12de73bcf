// Puts the view, or one tensor's figure, on a page. A host gives the means to talk to Python, or a report's archive.
import { addressedStep, followAddress } from "./core/address.js";
import { openArchive } from "./core/archive.js";
import { openChannel } from "./core/channel.js";
import { h } from "./core/dom.js";
import { shareKeys } from "./core/host-keys.js";
import { followTheme } from "./core/theme.js";
import { View } from "./core/view.js";
import { figure } from "./parts/figure.js";
import { shell } from "./parts/shell.js";

export function dressed(style) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(style);
  return { mount: (parent, host) => mount(parent, host, sheet) };
}

function mount(parent, host, sheet) {
  // A shadow root keeps the host's styles out and ours in.
  const holder = h("div.rewrite-explorer", { hidden: Boolean(host.poster) });
  const shadow = holder.attachShadow({ mode: "open" });
  const root = h(`div.rx.in-${host.kind}`);
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(root);
  parent.append(holder);
  shareKeys(holder, root);

  const reveal = () => {
    host.poster?.remove();
    holder.hidden = false;
  };
  const channel = host.archive ? openArchive(host.archive) : openChannel(host);
  const view = new View(host.kind, channel, root);
  if (host.part === "tensor") loneFigure(view, reveal);
  else {
    view.watch(
      () => [view.frame],
      () => view.frame && reveal(),
    );
    shell(view);
    if (host.archive) followAddress(view);
    view.start(host.archive ? addressedStep() : null);
  }
  const stopFollowing = followTheme(root);
  return () => {
    stopFollowing();
    view.close();
  };
}

function loneFigure(view, reveal) {
  const show = async (axes) => {
    const drawn = await view.channel.ask({ ask: "figure", ...axes });
    view.keepingFocus(() => view.root.replaceChildren(figure(drawn, show)));
    reveal();
  };
  view.root.classList.add("part");
  show({});
}
