// Where each way of moving ends. A goal gives undefined while the timeline is not worked out far enough to tell.

// The timeline's runs of steps by one pass, each with the numbers of its first and last step.
export function runsOf(outline) {
  let last = 0;
  return (outline.spans ??= outline.runs.map(([pass, count]) => {
    const first = last + 1;
    last += count;
    return { pass: outline.passes[pass], first, last };
  }));
}

export const runAt = (outline, position) =>
  runsOf(outline).find((run) => run.first <= position && position <= run.last);

const chosen = (outline, filter) => runsOf(outline).filter((run) => !filter || run.pass.name === filter);

export const to = (position) => () => position;

export const toEnd = (outline) => (outline.isFinal ? outline.steps : undefined);

export const nextMatch = (filter) => (outline, from) => {
  const run = chosen(outline, filter).find((each) => each.last > from);
  if (run) return Math.max(run.first, from + 1);
  if (outline.isFinal) return from;
  return filter ? undefined : from + 1;
};

export const previousMatch = (filter) => (outline, from) => {
  if (!filter) return Math.max(from - 1, 0);
  const run = chosen(outline, filter).findLast((each) => each.first < from);
  return run ? Math.min(run.last, from - 1) : from;
};

// To the first step of the next run, and from the last run to its end.
export const nextPass = (filter) => (outline, from) => {
  const runs = chosen(outline, filter);
  const run = runs.find((each) => each.first > from);
  return run?.first ?? (outline.isFinal ? Math.max(from, runs.at(-1)?.last ?? 0) : undefined);
};

export const previousPass = (filter) => (outline, from) =>
  chosen(outline, filter).findLast((each) => each.first < from)?.first ?? (filter ? from : 0);
