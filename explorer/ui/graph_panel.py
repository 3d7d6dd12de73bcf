"""Answers the questions of the Graph tab."""

from collections.abc import Callable, Mapping
from functools import cached_property

from explorer.ir import Node
from explorer.render.diagram import graph_diagram
from explorer.render.diagram.neighbours import is_stored
from explorer.render.messages import Exported, Found, GraphData, GraphPlace
from explorer.render.modules.hierarchy import Hierarchy
from explorer.render.modules.parts import Part
from explorer.render.view import graphs
from explorer.render.view.module_graphs import ModuleGraph
from explorer.render.view.outline import file_stem
from explorer.render.view.search import search_data
from explorer.render.view.stage import export_data
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.ui.replies import answers


class GraphPanel:
    def __init__(self, timeline: Timeline, marks: Callable[[], Mapping[str, str]]) -> None:
        self._timeline, self._marks = timeline, marks
        self._latest: tuple[Step | None, ModuleGraph] | None = None

    @answers
    def graph(self, place: GraphPlace) -> GraphData:
        around = self._around(place)
        if modules := self._grouping(place):
            root, opened, chosen = _within(modules, place, around)
            data = modules.data(root, opened, chosen, self._marks())
            data["around"] = around.name if around and place.get("reveals") else None
        else:
            scope = graphs.find_scope(self._timeline.graph, place.get("scope"))
            data = graphs.graph_data(self._timeline, scope, around, self._marks())
        data["canGroup"] = self._hierarchy.is_telling
        return data

    @answers
    def export_graph(self, place: GraphPlace, form: str) -> Exported:
        timeline, around = self._timeline, self._around(place)
        if modules := self._grouping(place):
            root, opened, _ = _within(modules, place, around)
            diagram = modules.diagram(root, opened, self._marks())
        else:
            scope = graphs.find_scope(timeline.graph, place.get("scope"))
            diagram = graph_diagram(timeline, scope, around, self._marks())
        return export_data([diagram], f"{file_stem(timeline.graph.name)}-graph-{timeline.position}", form)

    @answers
    def search(self, query: str, most: int = 60) -> Found:
        modules = self.modules()
        return search_data(self._timeline, modules.tree if modules else None, query, most)

    def modules(self) -> ModuleGraph | None:
        """At the cursor, if the model's ops tell enough of where they came from."""
        if not self._hierarchy.is_telling:
            return None
        if self._latest is None or self._latest[0] is not self._timeline.state:
            self._latest = self._timeline.state, ModuleGraph(self._timeline, self._hierarchy)
        return self._latest[1]

    @cached_property
    def _hierarchy(self) -> Hierarchy:
        return Hierarchy(self._timeline)

    def _around(self, place: GraphPlace) -> Node | None:
        """A weight has no box of its own: it is written on the ops that read it."""
        node = self._timeline.graph.find(place.get("around") or "")
        if node and is_stored(node):
            return next(iter(node.output.readers), node)
        return node

    def _grouping(self, place: GraphPlace) -> ModuleGraph | None:
        """A body of an If or a Loop is drawn flat."""
        graph, around = self._timeline.graph, self._around(place) if place.get("reveals") else None
        scope = graphs.find_scope(graph, place.get("scope")) or (around.scope if around else graph.main)
        return self.modules() if scope is graph.main and not place.get("isFlat") else None


def _within(modules: ModuleGraph, place: GraphPlace, around: Node | None) -> tuple[Part, set[str], Part | None]:
    """The part to draw, those that are open, and the chosen one. What the user looks for is always in sight."""
    tree = modules.tree
    root, chosen = tree.parts.get(place.get("root", ""), tree.root), tree.parts.get(place.get("chosen", ""))
    opened = set(place.get("opened", ()))
    holder = modules.holder_of(around) if around and place.get("reveals") else chosen and chosen.parent
    if holder and not (chosen is root and not place.get("reveals")):
        opened.update(each.id for each in holder.enclosing()[1:])
        root = root if root in holder.enclosing() else tree.root
    return root, opened, chosen if chosen and chosen.parent else None
