// This much is stored with every widget. The rest comes from the kernel, once a page; until then a poster shows.
async function render({ model, el }) {
  const poster = Object.assign(document.createElement("div"), { innerHTML: model.get("poster") });
  el.append(poster);
  const loaded = (globalThis.rewriteExplorer ??= {});
  const version = model.get("version");
  const send = (message) => model.send(message);
  const listen = (listener) => {
    model.on("msg:custom", listener);
    return () => model.off("msg:custom", listener);
  };
  const onloss = (tell) =>
    model.on("comm_live_update", () => tell("The kernel has stopped or restarted. Run this cell again."));
  let unmount;
  const start = async () => {
    const { mount } = await loaded[version];
    unmount ??= mount(el, { kind: "notebook", part: model.get("part"), send, listen, onloss, poster });
  };
  const stop = listen(({ assets }) => {
    if (!assets) return;
    loaded[version] ??= link(assets.modules).then((main) => main.dressed(assets.style));
    start();
  });
  if (loaded[version]) start();
  else if (model.get("poster")) send({ ask: "assets" });
  return () => {
    stop();
    unmount?.();
  };
}

export default { render };
