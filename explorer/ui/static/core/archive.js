// Stands in for Python in a report: it answers the view's questions from what was packed into the page.
import { fromBase64 } from "./dom.js";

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
  const graphAt = async (/** @type {GraphPlace} */ { scope, around, reveals, root }, index) => {
    const places = moments(index).flatMap((moment) => index.parts[moment]);
    const isGrouped = places[0]?.[0] === "";
    const reader = reveals && (await unpack("findables"))?.find(({ name }) => name === around)?.at;
    const op = isGrouped && !reveals ? null : reader || around;
    const found = places.find(([name, , owner]) => (scope ? owner === scope : name === op))?.[1];
    const modules = root ? moments(index).map((moment) => `graph ${moment} ${root}`) : [];
    const key = found ?? modules.find((each) => Object.hasOwn(packs, each)) ?? places[0]?.[1];
    return { ...(await required(key)), around: op, remark: key.startsWith("graph start") ? "as loaded" : "at the end" };
  };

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
    lacking: () => required("lacking"),
    matches: (_, index) => index.matches,
    verdict: ({ which }) => required(`verdict ${which}`),
    page: ({ name }) => required(`page ${name}`),
    async export({ form, position, which, match }) {
      if (match && !which) throw new Error("A report exports only the first match of a step.");
      return (await required(which ? `export verdict ${which}` : `export ${position}`))[form];
    },
    match: async ({ position, match }, index) =>
      match ? required(`match ${position} ${match}`) : (await frameAt(position, index)).step,
    figure: async ({ position, match, index }) => ({
      html: await unpack(`figure ${position} ${match} ${index}`),
      cells: await unpack(`cells ${position} ${match} ${index}`),
    }),
    activations: ({ position, match }) => unpack(`activations ${position} ${match}`) ?? { absence: LEFT_OUT },
    async node({ name, position, isBefore }) {
      const find = async (key) => new Map(Object.entries((await unpack(key)) ?? {})).get(name) ?? [];
      const forms = await find("nodes");
      const [, node] = forms.findLast(([since]) => since <= (isBefore ? position - 1 : position)) ?? forms[0] ?? [];
      if (!node) return { absence: "A report describes ops and the file's own constants, and of a very large model only the first." };
      const remark = isBefore ? `As it was before step ${position}.` : "";
      return { ...node, remark, verdicts: await find("verdicts by node") };
    },
    graph: ({ place }, index) => graphAt(place, index),
    async export_graph({ place }, index) {
      const [svg] = (await graphAt(place, index)).picture.svgs;
      const styled = svg.replace(/class="([^"]+)"([^>]*)>/, `class="$1 alone"$2><style>${index.diagramStyle}</style>`);
      return { name: `${index.outline.saveAs.split(".")[0]}-graph.svg`, text: styled };
    },
    async search({ query, most, position }, index) {
      const wanted = query.trim().toLowerCase();
      /** @type {Findable[]} */ const all = await required("findables");
      const present = all.filter(({ since, until }) => since <= position && position < until);
      const gone = all.filter(({ isOp, until }) => isOp && until <= position);
      const found = [
        ...((await unpack(`module names ${moments(index)[0]}`)) ?? []),
        ...present,
        ...gone.map((each) => ({ ...each, removedBy: each.until })),
      ].filter(({ name, title }) => `${name}\n${title}`.toLowerCase().includes(wanted));
      const isExact = ({ name, title }) => Number([name, title].some((each) => each.toLowerCase() === wanted));
      return { count: found.length, found: found.sort((a, b) => isExact(b) - isExact(a)).slice(0, most) };
    },
  };
  return { ask: async (question) => answers[question.ask](question, await unpack("index")), close() {} };
}
