// `assets` is defined in front of this file.
export function render({ model, el }) {
  const send = (message) => model.send_msg(JSON.stringify(message));
  const listen = (listener) => {
    const parse = (text) => listener(JSON.parse(text));
    model.on("msg:custom", parse);
    return () => model.off("msg:custom", parse);
  };
  const onloss = (tell) =>
    Bokeh.documents[0].on_event("connection_lost", () =>
      tell("The server has stopped. Start it again with rewrite-explorer serve, and reload this page."),
    );
  link(assets.modules).then((main) => main.dressed(assets.style).mount(el, { kind: "app", send, listen, onloss }));
}
