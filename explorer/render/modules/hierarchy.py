"""The modules of a model as it was loaded, and the one to which an op belongs at any step."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from explorer.formats.module_names import Module, modules_of, modules_of_weights
from explorer.ir import Node, in_order
from explorer.ops import families
from explorer.render.modules.shape_arithmetic import shape_ops
from explorer.rewrite.timeline import Timeline

Path = tuple[Module, ...]
"""Outermost first. The model itself is `()`."""

LEAST_OPS = 4
"""A module with fewer is drawn as its ops."""

_WRAPPER_SHARE = 0.75
_DEEPEST = 12
_NUMBERED = re.compile(r"(.+?[._])(\d{1,6})")
_LANDMARKS = families.LINEAR | families.NORMS


@dataclass
class Contents:
    """Of a module as loaded, with all that is below it. `flow` counts the ops that are no shape arithmetic."""

    ops: Counter[str] = field(default_factory=Counter)
    landmarks: Counter[str] = field(default_factory=Counter)
    flow: int = 0
    children: dict[Module, None] = field(default_factory=dict)
    """In running order."""


class Hierarchy:
    """Its paths differ from the file's: modules that only wrap others are left out, and repeated ones are stacked."""

    def __init__(self, timeline: Timeline) -> None:
        self.stacks: dict[Module, int] = {}
        """The number of layers in each."""
        self.alike: dict[Path, int] = {}
        """For a repeated module that is in no stack, how many there are of its sort."""
        with timeline.visiting(None) as graph:
            ops = in_order(node for node in graph.main.nodes if node.is_op)
            named, shapes = _named_paths(ops), shape_ops(ops)
        self._named = _contents(named, shapes)
        self._paths: dict[Path, Path] = {(): ()}
        self._arrange((), ())
        paths = {node: self._paths[path] for node, path in named.items()}
        self._absorb_glue(paths)
        self.loaded = _contents(paths, shapes)
        self._by_name = {node.name: path for node, path in paths.items()}
        self._by_serial: dict[int, Path] = {}

    @property
    def is_telling(self) -> bool:
        """Whether most ops are in modules that are worth a box. One that holds them all and no other is not."""
        top = self.loaded[()]
        modules = (self.loaded[each,] for each in top.children)
        sizes = (each.flow for each in modules if each.children or each.flow < top.flow)
        return 2 * sum(size for size in sizes if size >= LEAST_OPS) > top.flow

    def path_of(self, node: Node) -> Path:
        """An op that a pass made is in the deepest module that most of its origins were in."""
        while node.scope.owner:
            node = node.scope.owner
        if node.name in self._by_name:
            return self._by_name[node.name]
        if node.serial not in self._by_serial:
            relatives = node.origins if node.lineage else [value.producer.name for value in node.inputs[:1]]
            paths = [self._by_name[name] for name in relatives if name in self._by_name]
            own = None if node.lineage else self._paths.get(modules_of(node) or ())
            self._by_serial[node.serial] = own or _majority(paths)
        return self._by_serial[node.serial]

    def paths_of(self, ops: Sequence[Node]) -> dict[Node, Path]:
        """An op that a pass has moved into the midst of a module belongs there, and does not cut it in two."""
        paths = {node: self.path_of(node) for node in ops}
        for node in (node for node in ops if node.name not in self._by_name):
            above = [paths[value.producer] for value in node.inputs if value.producer in paths]
            below = [paths[use] for value in node.outputs for use in value.uses if use in paths]
            around = max((_shared(a, b) for a in above for b in below), key=len, default=())
            if paths[node][: len(around)] != around:
                paths[node] = around
        return paths

    def _arrange(self, named: Path, path: Path) -> None:
        children = [(*named, each) for each in self._named[named].children]
        boxed = [each for each in children if self._named[each].flow >= LEAST_OPS]
        sorts = {each: self._sort(each) for each in boxed}
        counts = Counter(sorts.values())
        places = {each: (*path, each[-1]) for each in children}
        places |= {each: () for each in boxed if not path and not sorts[each] and self._is_wrapper(each)}
        for sort, run in ((sort, list(run)) for sort, run in groupby(boxed, sorts.__getitem__)):
            if sort and len(run) > 1:
                stack = self._stack([each[-1] for each in run])
                # A list that holds nothing but the stack has the same name, and needs no box of its own.
                is_bare = len(run) == len(children) and bool(path) and stack.name.startswith(path[-1].name)
                outer = path[:-1] if is_bare else path
                places |= {each: (*outer, stack, each[-1]) for each in run}
            elif sort and counts[sort] > 1:
                self.alike[places[run[0]]] = counts[sort]
        self._paths |= places
        for each in children:
            self._arrange(each, places[each])

    def _absorb_glue(self, paths: dict[Node, Path]) -> None:
        """What lies between two layers of a stack goes into it, as the Concats of a dense block do."""
        ops = list(paths)
        spans: dict[Path, tuple[int, int]] = {}
        for rank, path in enumerate(paths.values()):
            for stack in (path[: depth + 1] for depth, each in enumerate(path) if each in self.stacks):
                spans[stack] = spans.get(stack, (rank,))[0], rank
        for stack, (first, last) in spans.items():
            span = ops[first : last + 1]
            inside = {node for node in span if paths[node][: len(stack)] == stack}
            for node in _between(span, inside):
                if paths[node][: len(stack) - 1] == stack[:-1]:
                    paths[node] = (*stack, *paths[node][len(stack) - 1 :])

    def _is_wrapper(self, named: Path) -> bool:
        own = self._named[named]
        has_modules = any(not each.is_call for each in own.children)
        return has_modules and own.flow >= _WRAPPER_SHARE * self._named[()].flow

    def _sort(self, named: Path) -> object:
        """Equal for repeats of one layer. Their glue may differ, as where only the first works out a mask."""
        module, own = named[-1], self._named[named]
        numbered = None if module.is_call else _NUMBERED.fullmatch(module.name)
        if numbered is None:
            return None
        inside = frozenset(each.name.removeprefix(module.name) for each in own.children if not each.is_call)
        return numbered[1], module.class_name, inside, frozenset((own.landmarks or own.ops).items())

    def _stack(self, members: list[Module]) -> Module:
        stack = Module(span_name(members[0].name, members[-1].name), members[0].class_name)
        self.stacks[stack] = len(members)
        return stack


def span_name(first: str, last: str) -> str:
    """`layers.0–5`"""
    numbered = _NUMBERED.fullmatch(last)
    return first if first == last else f"{first}–{numbered[2] if numbered else last}"


def _named_paths(ops: Sequence[Node]) -> dict[Node, Path]:
    """An op that tells nothing goes in the module that holds the nearest ones above and below it."""
    told = {node: path for node in ops if (path := modules_of(node)) is not None}
    if 2 * len(told) < len(ops):
        told = {node: path for node in ops if (path := modules_of_weights(node)) is not None} | told
    above, below = dict(told), dict(told)
    for node in ops:
        if node not in above and (sources := [value.producer for value in node.inputs if value.producer in above]):
            above[node] = above[max(sources, key=Node.position)]
    for node in reversed(ops):
        if node not in below and (readers := [use for value in node.outputs for use in value.uses if use in below]):
            below[node] = below[min(readers, key=Node.position)]
    return {node: _shared(above.get(node, below.get(node, ())), below.get(node, ()))[:_DEEPEST] for node in ops}


def _between(ops: Sequence[Node], ends: set[Node]) -> set[Node]:
    """The other ops on a way from one of `ends` to another."""
    after, before = set(ends), set(ends)
    for node in ops:
        if any(value.producer in after for value in node.inputs):
            after.add(node)
    for node in reversed(ops):
        if node in before:
            before.update(value.producer for value in node.inputs)
    return (after & before) - ends


def _shared(a: Path, b: Path) -> Path:
    return (
        a if a is b else tuple(each for each, _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))
    )


def _majority(paths: Sequence[Path]) -> Path:
    counts = Counter(outer for path in paths for outer in enclosing(path))
    return max((path for path, count in counts.items() if 2 * count > len(paths)), key=len, default=())


def enclosing(path: Path) -> Iterator[Path]:
    return (path[:depth] for depth in range(len(path) + 1))


def _contents(paths: dict[Node, Path], shapes: set[Node]) -> defaultdict[Path, Contents]:
    contents: defaultdict[Path, Contents] = defaultdict(Contents)
    members: defaultdict[Path, list[Node]] = defaultdict(list)
    for node, path in paths.items():
        members[path].append(node)
    for path, nodes in members.items():
        ops, flow = [node.op_type for node in nodes], sum(node not in shapes for node in nodes)
        landmarks = [node.kind for node in nodes if node.kind in _LANDMARKS]
        for outer in enclosing(path):
            own = contents[outer]
            own.ops.update(ops)
            own.landmarks.update(landmarks)
            own.flow += flow
            own.children.update(dict.fromkeys(path[len(outer) :][:1]))
    return contents
