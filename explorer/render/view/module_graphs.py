"""The Graph tab for a model whose ops tell which module they came from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from explorer.ir import Node
from explorer.render.diagram.diagram import Diagram, overlaid
from explorer.render.messages import GraphData, ModuleData, PassWork
from explorer.render.modules.hierarchy import Hierarchy, Path, enclosing
from explorer.render.modules.parts import Part, Tree
from explorer.render.modules.scenes import ModuleScenes
from explorer.render.modules.summaries import detail_of, op_counts, title_of
from explorer.render.view.graphs import graph_frame
from explorer.render.view.outline import op_rows
from explorer.rewrite.timeline import Timeline


class ModuleGraph:
    """Of the graph as it stands when this is made."""

    def __init__(self, timeline: Timeline, hierarchy: Hierarchy) -> None:
        self.tree = Tree(timeline.graph, hierarchy)
        self._timeline = timeline

    def holder_of(self, node: Node) -> Part:
        """For a weight or an input, the part that first reads it."""
        readers = [node] if node.is_op else node.output.readers
        return next((self.tree.holders[each] for each in readers if each in self.tree.holders), self.tree.root)

    def diagram(self, root: Part, opened: Collection[str], marks: Mapping[str, str]) -> Diagram:
        step = self._timeline.state
        added, removed = (step.added, step.removed) if step else ((), ())
        touched = self._modules_with((*added, *removed))
        states = {node.name: "changed" for node in added} | dict(marks)
        return overlaid(ModuleScenes(self._timeline.dialect, self.tree, states, touched, opened).scene(root))[0]

    def data(self, root: Part, opened: Collection[str], chosen: Part | None, marks: Mapping[str, str]) -> GraphData:
        shown = [root, *(part for part in self.tree.parts.values() if part.id in opened)]
        drawn = [each for part in shown for each in part.items if isinstance(each, Node)]
        data = graph_frame(self._timeline, self._timeline.graph.main, self.diagram(root, opened, marks), drawn)
        data["shown"] = data["total"] = len(root.ops)
        chosen = chosen or root
        data["modules"] = {
            "opened": sorted(opened),
            "trail": [(each.id, title_of(each)) for each in root.enclosing()[1:]],
            "chosen": self._described(chosen) if chosen.parent else None,
        }
        return data

    def _described(self, part: Part) -> ModuleData:
        work = self._work.get(part.path, {})
        passes: list[PassWork] = [
            {"pass": name, "matches": len(steps), "steps": sorted(set(steps))} for name, steps in work.items()
        ]
        return {
            "id": part.id,
            "title": title_of(part),
            "detail": detail_of(part),
            "ops": op_rows(*op_counts(part, self.tree.hierarchy)),
            "passes": passes if part.is_module else None,
        }

    @cached_property
    def _work(self) -> dict[Path, dict[str, list[int]]]:
        """For each module and pass, the step of each match up to the cursor that took an op from there."""
        work: defaultdict[Path, dict[str, list[int]]] = defaultdict(dict)
        for step in self._timeline.steps[: self._timeline.position]:
            for change in step.changes:
                for path in self._modules_with(change.patch.removed):
                    work[path].setdefault(change.origin, []).append(step.number)
        return work

    def _modules_with(self, nodes: Iterable[Node]) -> set[Path]:
        paths = {self.tree.hierarchy.path_of(node) for node in nodes if node.is_op}
        return {outer for path in paths for outer in enclosing(path)}
