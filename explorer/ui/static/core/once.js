// Guards for actions that must not happen twice by accident.

/**
 * Calls that come while one is under way are dropped.
 * @template {unknown[]} Given
 * @param {(...given: Given) => unknown} action
 */
export function oneAtATime(action) {
  let isBusy = false;
  return async (/** @type {Given} */ ...given) => {
    if (isBusy) return;
    isBusy = true;
    try {
      await action(...given);
    } finally {
      isBusy = false;
    }
  };
}

/** A click handler that also ignores the second half of a double click, which may land on a redrawn button. */
export function deliberate(/** @type {() => unknown} */ action) {
  const start = oneAtATime(action);
  return (/** @type {MouseEvent} */ { detail }) => detail < 2 && start();
}
