// Questions to Python and their answers. Several views may share one connection, so each signs its questions.
export function openChannel({ send, listen, onloss }) {
  const viewer = Math.random().toString(36).slice(2);
  const waiting = new Map();
  let count = 0;
  let loss = null;
  /** @type {Channel} */
  const channel = {
    onnews: () => {},
    onlost: () => {},
    ask: (question) =>
      new Promise((resolve, reject) => {
        if (loss) return reject(loss);
        waiting.set(++count, { resolve, reject });
        send({ ...question, viewer, id: count });
      }),
    close() {
      stop();
      if (!loss) send({ ask: "leave", viewer });
    },
  };
  const stop = listen((/** @type {Envelope} */ message) => {
    const asker = message.viewer === viewer && waiting.get(message.id);
    channel.onnews(message, Boolean(asker));
    if (!asker) return;
    waiting.delete(message.id);
    if (message.error) asker.reject(new Error(message.error));
    else asker.resolve(message.answer);
  });
  onloss((cause) => {
    loss = new Error(cause);
    channel.onlost(cause);
    for (const asker of waiting.values()) asker.reject(loss);
    waiting.clear();
  });
  return channel;
}
