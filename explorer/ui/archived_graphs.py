"""A report's Graph tab: pictures that between them show every op."""

from collections.abc import Callable, Mapping

from explorer.render.messages import Place
from explorer.render.modules.hierarchy import Hierarchy
from explorer.render.view.graphs import graph_data, scope_data
from explorer.render.view.module_graphs import ModuleGraph
from explorer.render.view.search import module_hits
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted

Pack = Callable[[str, object], bool]
"""Stores an answer under a key, and says whether there was room."""


class ArchivedGraphs:
    def __init__(self, timeline: Timeline, omissions: list[str]) -> None:
        self._timeline, self._omissions = timeline, omissions
        self._hierarchy = Hierarchy(timeline)

    def add(self, moment: str, marks: Mapping[str, str], pack: Pack) -> list[Place]:
        """Of the graph as it stands."""
        graph = self._timeline.graph
        key_of = self._add_modules(moment, marks, pack) if self._hierarchy.is_telling else {}
        top = [("", key_of[""], scope_data(graph.main)["id"])] if key_of else []
        ops = sorted(graph.ops.values(), key=lambda node: (bool(node.scope.owner), node.position()))
        for node in ops:
            if node.name not in key_of:
                key, data = f"graph {moment} {len(key_of)}", graph_data(self._timeline, None, node, marks)
                if not pack(key, data):
                    missing = sum(each.name not in key_of for each in ops)
                    self._omissions.append(f"{counted(missing, 'node')} of the graph at the {moment}.")
                    break
                key_of = dict.fromkeys([node.name, *data["drawn"]], key) | key_of
        return top + [(n.name, key_of[n.name], scope_data(n.scope)["id"]) for n in ops if n.name in key_of]

    def _add_modules(self, moment: str, marks: Mapping[str, str], pack: Pack) -> dict[str, str]:
        """Each part alone, the outer ones first."""
        modules = ModuleGraph(self._timeline, self._hierarchy)
        key_of: dict[str, str] = {}
        pack(f"module names {moment}", list(module_hits(modules.tree)))
        for part in sorted(modules.tree.parts.values(), key=lambda each: len(each.enclosing())):
            key, data = f"graph {moment} {part.id}", modules.data(part, (), None, marks)
            if not pack(key, data):
                break
            key_of = dict.fromkeys(["", *data["drawn"]], key) | key_of
        return key_of
