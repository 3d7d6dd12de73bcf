// `assets` is defined in front of this file.
export function render({ model, el }) {
  const send = (message) => model.send_msg(JSON.stringify(message));
  const listen = (listener) => {
    const parse = (text) => listener(JSON.parse(text));
    model.on("msg:custom", parse);
    return () => model.off("msg:custom", parse);
  };
  link(assets.modules).then((main) => main.dressed(assets.style).mount(el, { kind: "app", send, listen }));
}
