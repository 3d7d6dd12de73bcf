"""Answers in advance what a report's view will ask, the most useful first, until the file would grow too large."""

import base64
import gzip
import itertools
import json
import time
from collections.abc import Iterator, Sequence
from functools import partial

from explorer.analysis.unsupported import transpose_verdicts, unsupported
from explorer.analysis.verification.results import unchecked
from explorer.api import Explorer
from explorer.ir import Node
from explorer.ops.runtime import Arrays
from explorer.progress import progress
from explorer.render.diagram import STYLESHEET, Diagram, step_diagrams, verdict_diagram
from explorer.render.messages import ArchiveIndex, Matches, NodeData, VerdictRow
from explorer.render.numbers import tensor_figure
from explorer.render.view import nodes, stage
from explorer.render.view.activations import activations_data
from explorer.render.view.matches import marks_of, matches_data, verdict_rows
from explorer.render.view.outline import file_stem
from explorer.render.view.search import findables
from explorer.render.view.target import lacking_data, lacking_marks
from explorer.rewrite.step import Step
from explorer.rewrite.verdict import Verdict
from explorer.ui.archived_graphs import ArchivedGraphs
from explorer.ui.findings import findings
from explorer.ui.session import ViewSession
from explorer.wording import counted

MOST_BYTES = 4_600_000
_PACK_STEPS = 16
_PROOF_SECONDS = 20
_MOST_NODES_DESCRIBED = 5000
_MOST_MEMBERS = 2000
_MOST_TENSORS = 8
_ACTIVATION_SECONDS = 4
_PAGING_SECONDS = 3


class Archive:
    """`packs` are compressed one by one, so that a page unpacks only what it shows."""

    def __init__(self, explorer: Explorer, feeds: Arrays | None = None) -> None:
        self.packs: dict[str, str] = {}
        self._timeline, self._session = explorer.timeline, ViewSession(explorer, feeds)
        self._size = self._drawn = 0
        self._verdicts: dict[str, Verdict] = {}
        self._nodes: dict[str, list[tuple[int, NodeData]]] = {}
        self._omissions = [
            "Changing the run: skipping or applying a match, switching passes, saving the model.",
            "Wider context in the diagrams, other axes for the heatmaps, and PNG export.",
            "Declined matches and verdicts on nodes are those at the end of the run, with no near misses.",
            "Graph shows the model as loaded and at the end, one module at a time, and exports as SVG only.",
            "Cost has the totals as loaded and at the end, and cannot time the model.",
        ]
        self._fill()

    def _fill(self) -> None:
        session, timeline, position = self._session, self._timeline, self._timeline.position
        with progress("Rewriting", "slice") as advance:
            while not (outline := session.work(is_awaited=True))["isFinal"]:
                advance()
        with timeline.visiting(None):
            self._describe(list(timeline.graph.ops.values()))
            loaded = stage.frame_data(timeline, 1) | {"stamp": 1}
            self._add_steps()
            self._add("plot", session.costs.whole_plot(), share=float("inf"))
            self._add("cost", session.costs.card(), share=float("inf"))
            if timeline.counterpart:
                self._add("findings", findings(timeline, lambda step: session.checker.plan(step)()), share=float("inf"))
            matches, marks = self._add_matches()
            for each in outline["passes"]:
                self._add(f"page {each['name']}", session.page(each["name"]), share=1 if each["steps"] else 0.6)
            graphs = ArchivedGraphs(timeline, self._omissions)
            parts = {"end": graphs.add("end", marks, partial(self._add, share=0.65))}
            timeline.move_to(None)
            parts["start"] = graphs.add("start", lacking_marks(timeline), partial(self._add, share=0.75))
            if not self._add("findables", findables(timeline), share=0.8):
                self._omissions.append("Search.")
            self._describe([value.producer for value in timeline.graph.values.values() if not value.producer.is_op])
            if not self._add("nodes", self._nodes, share=0.8):
                self._omissions.append("The details of nodes.")
            self._add_numbers()
            self._add_activations()
            self._add_exports()
            self._add_pages()
        outline["omissions"] = self._omissions
        index = ArchiveIndex(
            outline=outline,
            loaded=loaded,
            position=position,
            matches=matches,
            parts=parts,
            stepsToAPack=_PACK_STEPS,
            diagramStyle=STYLESHEET,
        )
        self._add("index", index, share=float("inf"))

    def _add(self, key: str, content: object, *, share: float = 1) -> bool:
        """Add a pack, unless that would fill more than `share` of the file."""
        text = base64.b64encode(gzip.compress(json.dumps(content).encode(), 6, mtime=0)).decode()
        if self._size + len(text) > share * MOST_BYTES:
            return False
        self.packs[key] = text
        self._size += len(text)
        return True

    def _walk(self, title: str) -> Iterator[Step]:
        with progress(title, "step", len(self._timeline.steps)) as advance:
            for step in self._timeline.steps:
                self._timeline.move_to(step)
                yield step
                advance()

    def _add_steps(self) -> None:
        """Every step has its sentence. Past half of the file, it has nothing else."""
        timeline, frames = self._timeline, []
        deadline, proven, drawn = time.monotonic() + _PROOF_SECONDS, 0, 0
        for step in self._walk("Drawing"):
            if self._size < MOST_BYTES / 2:
                drawn, frame = step.number, stage.frame_data(timeline, 1)
                self._describe(step.added)
            else:
                frame = stage.bare_frame_data(timeline, "That keeps the report small. Open the model to see it.")
            if drawn == step.number and time.monotonic() < deadline:
                proven, comparison = step.number, self._session.checker.plan(step)()
            else:
                comparison = unchecked("This step", "the report left that out")
            frame["change"] = self._session.costs.change()
            frames.append(frame | {"stamp": step.number + 1, "proof": stage.proof_data(comparison)})
            if len(frames) == _PACK_STEPS or step is timeline.steps[-1]:
                self._add(f"steps {(step.number - 1) // _PACK_STEPS}", frames, share=float("inf"))
                frames = []
        if drawn < len(timeline.steps):
            self._omissions.append(f"The diagrams, checks and numbers of the steps after step {drawn:,}.")
        if proven < drawn:
            self._omissions.append(f"Running before and after, for the steps after step {proven:,}.")
        self._drawn = drawn

    def _describe(self, described: list[Node]) -> None:
        for node in described:
            if len(self._nodes) < _MOST_NODES_DESCRIBED or node.name in self._nodes:
                self._nodes.setdefault(node.name, []).append(
                    (self._timeline.position, nodes.node_data(node, self._timeline.history))
                )

    def _add_matches(self) -> tuple[Matches, dict[str, str]]:
        timeline, declined = self._timeline, self._session.explorer.declined()
        data = matches_data([], declined, self._register, _MOST_MEMBERS)
        by_node: dict[str, list[VerdictRow]] = {}
        for verdict in declined:
            for node in verdict.nodes:
                by_node.setdefault(node.name, []).extend(verdict_rows([verdict], self._register))
        firsts = [group["members"][0]["id"] for group in data["declined"]]
        lacking = lacking_data(unsupported(timeline), transpose_verdicts(timeline), self._register, _MOST_MEMBERS)
        self._add("lacking", lacking, share=float("inf"))
        firsts += [group["members"][0]["id"] for group in lacking["ops"]]
        wanted = list(dict.fromkeys([*firsts, *self._verdicts]))
        for count, which in enumerate(wanted):
            if not self._add(f"verdict {which}", stage.verdict_data(which, self._verdicts[which], 1), share=0.58):
                self._omissions.append(
                    f"The diagrams of {counted(len(wanted) - count, 'declined match', 'declined matches')}."
                )
                break
        self._add("verdicts by node", by_node, share=0.6)
        return data, marks_of([], declined) | lacking_marks(timeline)

    def _register(self, verdict: Verdict) -> str:
        identity = f"{verdict.pass_name} {verdict.node.name}"
        self._verdicts[identity] = verdict
        return identity

    def _add_numbers(self) -> None:
        """All figures come before any of the elements behind their heatmaps, which take more room."""
        cells, missing = {}, 0
        for step in self._timeline.steps[: self._drawn]:
            for index, diff in enumerate(step.changes[0].tensors[:_MOST_TENSORS]):
                figure = None if missing else tensor_figure(diff)
                if not figure or not self._add(f"figure {step.number} 0 {index}", figure["html"]):
                    missing += 1
                elif figure["cells"]:
                    cells[f"cells {step.number} 0 {index}"] = figure["cells"]
        if missing:
            self._omissions.append(f"The numbers of the last {counted(missing, 'tensor')}.")
        if unread := sum(not self._add(key, content) for key, content in cells.items()):
            self._omissions.append(f"The arithmetic under the pointer, for {counted(unread, 'heatmap')}.")

    def _add_activations(self) -> None:
        """Of the steps that have no other numbers."""
        deadline = time.monotonic() + _ACTIVATION_SECONDS
        steps = [step for step in self._timeline.steps[: self._drawn] if not step.changes[0].tensors]
        for step in steps:
            self._timeline.move_to(step.previous)
            data = time.monotonic() < deadline and activations_data(self._session.checker.plan_sample(step)())
            if not data or not self._add(f"activations {step.number} 0", data, share=0.92):
                self._omissions.append(f"The activations from step {step.number:,} on.")
                break
        self._omissions.append("The activations of steps that change weights.")

    def _add_pages(self) -> None:
        """The further matches of routine steps: the second of each, then the third, and so on."""
        deadline = time.monotonic() + _PAGING_SECONDS
        steps = self._timeline.steps[: self._drawn]
        for match in itertools.count(1):
            if not (steps := [step for step in steps if match < step.match_count]):
                return
            for step in steps:
                self._timeline.move_to(step)
                data, tensors = stage.step_data(step, 1, match), step.changes[match].tensors
                data["figure"] = tensor_figure(tensors[0]) if tensors else None
                if time.monotonic() > deadline or not self._add(f"match {step.number} {match}", data):
                    self._omissions.append(f"The matches of routine steps, from about number {match + 1:,} on.")
                    return

    def _add_exports(self) -> None:
        timeline, stem = self._timeline, file_stem(self._timeline.graph.name)
        timeline.move_to(None)
        if not self._add_export("0", [stage.opening_diagram(timeline)], f"{stem}-step-0"):
            self._omissions.append("Exporting diagrams.")
            return
        for step in self._walk("Exporting"):
            if not self._add_export(str(step.number), step_diagrams(step), f"{stem}-step-{step.number}"):
                self._omissions.append(f"Exporting the diagrams from step {step.number:,} on, or of declined matches.")
                return
        for which, verdict in self._verdicts.items():
            if not self._add_export(f"verdict {which}", [verdict_diagram(verdict)], f"{stem}-{verdict.pass_name}"):
                self._omissions.append("Exporting the diagrams of some declined matches.")
                return

    def _add_export(self, key: str, diagrams: Sequence[Diagram], stem: str) -> bool:
        return self._add(
            f"export {key}", {form: stage.export_data(diagrams, stem, form) for form in ("svg", "dot", "txt")}
        )
