// Stands in for Python in a report: it answers the view's questions from what was packed into the page.
import { fromBase64 } from "./dom.js";

const MOST_FOUND = 60;
const LEFT_OUT = "That was left out to keep this report small.";

export function openArchive(packs) {
  const opened = new Map();
  const unpack = (key) => {
    if (!Object.hasOwn(packs, key)) return null;
    if (!opened.has(key)) {
      const stream = new Blob([fromBase64(packs[key])]).stream().pipeThrough(new DecompressionStream("gzip"));
      opened.set(key, new Response(stream).json());
    }
    return opened.get(key);
  };
  const required = (key) => unpack(key) ?? Promise.reject(new Error(LEFT_OUT));
  const frameAt = async (position, { loaded, stepsToAPack }) =>
    position
      ? (await unpack(`steps ${Math.floor((position - 1) / stepsToAPack)}`))[(position - 1) % stepsToAPack]
      : loaded;
  // A report has the graph at two moments, and the cursor picks the nearer.
  const moments = ({ position, outline }) => (position * 2 < outline.steps ? ["start", "end"] : ["end", "start"]);

  /** @type {ArchiveAnswers} */
  const answers = {
    async frame({ to, known }, index) {
      index.position = Math.min(to ?? index.position, index.outline.steps);
      return { ...(await frameAt(index.position, index)), outline: known ? undefined : index.outline };
    },
    proof: async ({ position }, index) => (await frameAt(position, index)).proof,
    plot: () => required("plot"),
    cost: async ({ position }, index) => ({ change: (await frameAt(position, index)).change, card: await unpack("cost") }),
    findings: () => required("findings"),
    matches: (_, index) => index.matches,
    verdict: ({ which }) => required(`verdict ${which}`),
    page: ({ name }) => required(`page ${name}`),
    export: async ({ form, position, which }) => (await required(which ? `export verdict ${which}` : `export ${position}`))[form],
    figure: async ({ position, index }) => ({
      html: await unpack(`figure ${position} ${index}`),
      cells: await unpack(`cells ${position} ${index}`),
    }),
    async node({ name, position, isBefore }) {
      const find = async (key) => new Map(Object.entries((await unpack(key)) ?? {})).get(name) ?? [];
      const forms = await find("nodes");
      const [, node] = forms.findLast(([since]) => since <= (isBefore ? position - 1 : position)) ?? forms[0] ?? [];
      if (!node) return { absence: "A report describes only ops, and of a very large model only the first." };
      const remark = isBefore ? `As it was before step ${position}.` : "";
      return { ...node, remark, verdicts: await find("verdicts by node") };
    },
    async graph({ scope, around }, index) {
      const places = moments(index).flatMap((moment) => index.parts[moment]);
      const [, , key] =
        places.find(([name, , , owner]) => (scope ? owner === scope : name === around)) ?? places[0] ?? [];
      const remark = key?.startsWith("graph start") ? "as loaded" : "at the end";
      return { ...(await required(key)), around, remark };
    },
    search({ query }, index) {
      const wanted = query.trim().toLowerCase();
      const found = index.parts[moments(index)[0]].filter(([name, op]) =>
        `${name}\n${op}`.toLowerCase().includes(wanted),
      );
      return { count: found.length, found: found.slice(0, MOST_FOUND).map(([name, op]) => [name, op]) };
    },
  };
  return { ask: async (question) => answers[question.ask](question, await unpack("index")), close() {} };
}
