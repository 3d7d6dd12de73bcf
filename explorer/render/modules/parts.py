"""The ops at the cursor as a tree of parts, each level of which has no cycle and is small enough to lay out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from math import ceil
from typing import Literal

from explorer.ir import Graph, Node, in_order
from explorer.ir.order import reads
from explorer.render.modules.hierarchy import LEAST_OPS, Hierarchy, Path
from explorer.render.modules.shape_arithmetic import shape_ops

_LEAST_GLUE = 5
_MOST_ITEMS = 120
_MOST_LANES = 500
_CHUNKS = 6


@dataclass(eq=False)
class Part:
    """A module, a stack of repeated ones, a run of a module's own ops, or its shape arithmetic."""

    role: Literal["module", "stack", "run", "shapes"]
    path: Path
    ops: list[Node]
    """All that are below it, in running order."""
    piece: tuple[int, int] = (1, 1)
    """Which of how many, for a module that the flow leaves and comes back to."""
    id: str = ""
    parent: Part | None = None
    items: list[Item] = field(default_factory=list)

    @property
    def is_module(self) -> bool:
        return self.role in ("module", "stack")

    @property
    def is_whole_module(self) -> bool:
        return self.is_module and self.piece[1] == 1

    @property
    def parts(self) -> list[Part]:
        return [each for each in self.items if isinstance(each, Part)]

    def enclosing(self) -> list[Part]:
        """From the model down to this part."""
        return [*self.parent.enclosing(), self] if self.parent else [self]


Item = Part | Node


def ops_of(item: Item) -> list[Node]:
    return item.ops if isinstance(item, Part) else [item]


class Tree:
    def __init__(self, graph: Graph, hierarchy: Hierarchy) -> None:
        ops = in_order(node for node in graph.main.nodes if node.is_op)
        self.hierarchy = hierarchy
        self.shape_ops = shape_ops(ops)
        self.paths = hierarchy.paths_of(ops)
        self.parts: dict[str, Part] = {}
        """By an id, which stays the same from step to step."""
        self.holders: dict[Node, Part] = {}
        self._rank = {node: rank for rank, node in enumerate(ops)}
        self._sources = {
            node: [
                each for value in reads(node) if (each := value.producer) in self._rank and each not in self.shape_ops
            ]
            for node in ops
        }
        self.root = Part("module", (), ops)
        self._fill(self.root)

    def small_module(self, node: Node) -> str:
        """The name of the op's module, if that is too small for a box."""
        inner = self.paths[node][len(self.holders[node].path) :]
        return next((each.name for each in reversed(inner) if not each.is_call), "")

    def _fill(self, part: Part) -> None:
        self.parts[part.id] = part
        part.items = self._small_enough(part, part.items or self._items(part))
        seen: Counter[str] = Counter()
        for item in part.items:
            if isinstance(item, Node):
                self.holders[item] = part
                continue
            name = item.path[-1].name if item.is_module else f"({item.role})"
            seen[name] += 1
            item.id, item.parent = f"{part.id}/{name}" + (f"/({seen[name]})" if seen[name] > 1 else ""), part
            self._fill(item)

    def _items(self, part: Part) -> list[Item]:
        depth = len(part.path) + 1
        below: defaultdict[Path, list[Node]] = defaultdict(list)
        for node in part.ops:
            below[self.paths[node][:depth]].append(node)
        items: list[Item] = []
        for path, ops in below.items():
            if len(path) == depth and self._is_worth_a_box(part, path, ops):
                items.append(Part("stack" if path[-1] in self.hierarchy.stacks else "module", path, ops))
            else:
                items += ops
        shapes = sorted((each for each in items if isinstance(each, Node) and each in self.shape_ops), key=self._start)
        flow = self._with_glue_folded(part, self._untangled([each for each in items if each not in self.shape_ops]))
        return [*flow, Part("shapes", part.path, shapes, items=list(shapes))] if shapes else flow

    def _is_worth_a_box(self, outer: Part, path: Path, ops: list[Node]) -> bool:
        flow = sum(node not in self.shape_ops for node in ops)
        least = 1 if outer.role == "stack" else 2
        return self.hierarchy.loaded[path].flow >= LEAST_OPS and flow >= (LEAST_OPS if path[-1].is_call else least)

    def _start(self, item: Item) -> int:
        ops = ops_of(item)
        return self._rank[next((node for node in ops if node not in self.shape_ops), ops[0])]

    def _above(self, items: Sequence[Item]) -> dict[Item, list[Item]]:
        holder = {node: item for item in items for node in ops_of(item)}
        above: dict[Item, list[Item]] = {}
        for item in items:
            sources = (each for node in ops_of(item) if node not in self.shape_ops for each in self._sources[node])
            holders = dict.fromkeys(holder[each] for each in sources if each in holder)
            above[item] = [each for each in holders if each is not item]
        return above

    def _untangled(self, items: list[Item]) -> list[Item]:
        """In an order in which they can run. A module that is called twice comes in two pieces."""
        while cycle := _cycle(above := self._above(sorted(items, key=self._start))):
            items = [*(each for each in items if each not in cycle), *self._pieces(cycle)]
        ordered = _running_order(above)
        pieces: defaultdict[Path, list[Part]] = defaultdict(list)
        for each in ordered:
            if isinstance(each, Part):
                pieces[each.path].append(each)
        for same in pieces.values():
            for number, each in enumerate(same, 1):
                each.piece = number, len(same)
        return ordered

    def _pieces(self, cycle: set[Item]) -> Iterator[Item]:
        """Cut wherever the running order goes from one item to another. Shape arithmetic joins the first piece."""
        holder = {node: item for item in cycle for node in ops_of(item)}
        flow = sorted((node for node in holder if node not in self.shape_ops), key=self._rank.__getitem__)
        shapes = {item: [node for node in ops_of(item) if node in self.shape_ops] for item in cycle}
        for item, run in groupby(flow, holder.__getitem__):
            ops = sorted([*run, *shapes.pop(item, [])], key=self._rank.__getitem__)
            yield Part(item.role, item.path, ops) if isinstance(item, Part) and len(ops) > 1 else ops[0]

    def _with_glue_folded(self, part: Part, items: list[Item]) -> list[Item]:
        """Where modules do most of the work, many connected ops between them get a box too, as a mask's do."""
        depth = len(part.path)
        glue = [each for each in items if all(module.is_call for module in self.paths[ops_of(each)[0]][depth:])]
        if 2 * sum(len(ops_of(each)) for each in glue) > len(part.ops) or len(items) > _MOST_ITEMS:
            return items
        for component in _components(self._above(glue)):
            if len(component) >= _LEAST_GLUE:
                folded = sorted(
                    [self._run(part, component), *(x for x in items if x not in component)], key=self._start
                )
                if not _cycle(above := self._above(folded)):
                    items = _running_order(above)
        return items

    def _small_enough(self, part: Part, items: list[Item]) -> list[Item]:
        if len(items) <= _MOST_ITEMS and (len(items) <= _CHUNKS**2 or _lanes(self._above(items)) <= _MOST_LANES):
            return items
        size = ceil(len(items) / _CHUNKS)
        return [self._run(part, items[start : start + size]) for start in range(0, len(items), size)]

    def _run(self, outer: Part, items: list[Item]) -> Part:
        ops = sorted((node for each in items for node in ops_of(each)), key=self._rank.__getitem__)
        return Part("shapes" if outer.role == "shapes" else "run", outer.path, ops, items=items)


def _cycle(above: dict[Item, list[Item]]) -> set[Item]:
    try:
        TopologicalSorter(above).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


def _components(above: dict[Item, list[Item]]) -> list[list[Item]]:
    """Each in the given order, which must be one in which the items can run."""
    components: list[set[Item]] = []
    for item, sources in above.items():
        joined = [each for each in components if not each.isdisjoint(sources)]
        components = [*(each for each in components if each not in joined), {item}.union(*joined)]
    return [[item for item in above if item in each] for each in components]


def _running_order(above: dict[Item, list[Item]]) -> list[Item]:
    """The given order, with an item moved forward only where another needs it."""
    ordered: dict[Item, None] = {}
    for start in above:
        stack = [start]
        while stack:
            if waiting := [each for each in above[stack[-1]] if each not in ordered]:
                stack += reversed(waiting)
            else:
                ordered[stack.pop()] = None
    return list(ordered)


def _lanes(above: dict[Item, list[Item]]) -> int:
    """About how many rows the links would pass in all, which is what a layout costs."""
    row: dict[Item, int] = {}
    reach: Counter[Item] = Counter()
    for item, sources in above.items():
        row[item] = max((row[each] + 1 for each in sources), default=0)
        for each in sources:
            reach[each] = max(reach[each], row[item] - row[each] - 1)
    return reach.total()
