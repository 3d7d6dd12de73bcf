// A report's address ends in `#step=7`, so that a link or a reload opens it at that step.
import { to } from "./moves.js";

// Browsers limit how often a page may rewrite its address.
const REST_MS = 250;

export function addressedStep() {
  const found = /[#&]step=(\d{1,9})(&|$)/.exec(location.hash);
  return found && Number(found[1]);
}

export function followAddress(/** @type {View} */ view) {
  let timer = 0;
  addEventListener("hashchange", () => {
    const step = addressedStep();
    clearTimeout(timer);
    if (step !== null) view.move(to(step));
  });
  view.watch(
    () => [view.frame?.position],
    () => {
      clearTimeout(timer);
      const write = () => history.replaceState(null, "", `#step=${view.frame.position}`);
      if (view.frame && location.protocol !== "about:") timer = setTimeout(write, REST_MS);
    },
  );
}
