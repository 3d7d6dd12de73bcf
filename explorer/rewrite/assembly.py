"""Turns what a pass built into a patch, and refuses one that would break the graph."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError
from itertools import zip_longest
from operator import attrgetter
from traceback import FrameSummary

from explorer.errors import Decline
from explorer.ir import ABSENT, CONSTANT, INPUT, OUTPUT, Node, Patch, Scope, Value
from explorer.ir.node import Lineage
from explorer.ops import Builder
from explorer.ops.propagation import Retyping, refined
from explorer.rewrite.match import Match
from explorer.rewrite.reordering import reordered
from explorer.wording import listed

_is_op = attrgetter("is_op")


class BrokenPatch(Exception):
    """A rewrite that no graph could hold. It is the pass's mistake, not the model's."""

    def __init__(self, message: str, built: Node | None = None) -> None:
        """`built` is the node at fault, if the rewrite made it."""
        super().__init__(message)
        self.built = built
        self.stack: Sequence[FrameSummary] = ()


class Assembly:
    """A new result takes over the value that it replaces, so readers and names stay as they are.

    Where the result is a value that exists already, the readers move over to it. Whatever nobody reads any more goes.
    """

    def __init__(self, m: Match, out: Builder) -> None:
        self._match = m
        self._out = out
        self._draft = out.draft
        self._scope = m.root.scope
        self._removed: dict[Node, None] = {}
        self._renamed: dict[Value, Value] = {}
        self._results: list[tuple[Value, Value]] = []
        self._merged: list[tuple[Value, Value]] = []
        self._kept_bodies: set[Scope] = set()
        for node in out.draft.nodes:
            if node.bodies:
                self._kept_bodies |= set(node.bodies) - out.draft.new_bodies
        self._keeps_order = m.root.is_op and not (out.draft.replacements or out.draft.inlined or self._kept_bodies)
        """Whether the new nodes simply take the root's place, between what comes before it and what comes after."""

    def patch(self, results: Sequence[Value | None], pass_name: str) -> Patch:
        draft = self._draft
        for copied in draft.updated.values():
            if copied.kind == INPUT:
                raise BrokenPatch(f"`out.update` copies an op, and {copied} is an input")
        self._replace_all({self._match.root: results, **draft.replacements})
        built = self._needed() if self._results else []
        if self._kept_bodies:
            self._drop_unused_bodies(built)
        self._sweep(built)
        if self._kept_bodies or draft.inlined:
            self._require_one_home_for_bodies(built)
        added, retyped = (self._finished(built, pass_name), self._retyped()) if built else ((), ())
        rewired = self._rewired() if self._merged or draft.inlined else ()
        merged = tuple([(going, self._final(staying)) for going, staying in self._merged]) if self._merged else ()
        patch = Patch(tuple(self._removed), added, rewired, merged, retyped)
        if self._keeps_order or not (added or draft.inlined or any(new.producer.is_op for _, new in merged)):
            return patch
        try:
            return reordered(patch)
        except CycleError as error:
            raise BrokenPatch(f"The rewrite makes a cycle through {listed(error.args[1][1:])}") from None

    def _replace_all(self, replacements: Mapping[Node, Sequence[Value | None]]) -> None:
        for node in replacements:
            if node is not self._match.root:
                self._require_replaceable(node)
            self._remove(node)
        for node, values in replacements.items():
            if len(values) > len(node.outputs):
                raise BrokenPatch(f"The rewrite returned {len(values)} values for the {len(node.outputs)} of {node}")
            for old, new in zip_longest(node.outputs, values):
                if old is not ABSENT:
                    self._replace(old, new)

    def _require_replaceable(self, node: Node) -> None:
        if not isinstance(node, Node):
            raise BrokenPatch(f"`out.replace` takes a node, such as `value.producer`, and not {type(node).__name__}")
        if node.kind == OUTPUT or (node.kind == INPUT and node.scope.owner):
            raise BrokenPatch(f"The rewrite replaces {node}, which is part of the signature of its graph")
        if self._holds_match(node):
            raise BrokenPatch(f"The rewrite replaces {node}, whose body holds the match")
        if node in self._draft.inlined:
            raise BrokenPatch(f"The rewrite both inlines and replaces {node}")

    def _holds_match(self, node: Node) -> bool:
        return bool(node.bodies) and any(scope.owner is node for scope in self._scope.enclosing())

    def _remove(self, node: Node) -> None:
        if node not in node.scope.nodes:
            raise BrokenPatch(f"{node} is not in the graph")
        self._removed[node] = None
        for body in node.bodies:
            if body not in self._kept_bodies:
                self._remove_body(body)

    def _remove_body(self, body: Scope) -> None:
        for inner in body.nodes:
            if inner not in self._draft.inlined:
                self._remove(inner)

    def _drop_unused_bodies(self, built: list[Node]) -> None:
        """A copy of their owner was made, and then left out of the result."""
        unused = self._kept_bodies.difference(body for node in built for body in node.bodies)
        self._kept_bodies -= unused
        for body in unused:
            if body.owner in self._removed:
                self._remove_body(body)

    def _require_one_home_for_bodies(self, built: list[Node]) -> None:
        """A body is moved, never copied: to an updated owner, or out into the scope of the match."""
        inlined = {node.scope for node in self._draft.inlined}
        moving = [*inlined, *(body for node in built for body in node.bodies if body in self._kept_bodies)]
        for body in moving:
            owner = body.owner
            if owner is None or owner not in self._removed or moving.count(body) > 1:
                raise BrokenPatch(f"The rewrite needs the body of {owner or 'the model'} in two places")
            if owner.scope is not self._scope:
                raise BrokenPatch(f"{owner} belongs to another subgraph than the match")
            if body in inlined and body.inputs:
                raise BrokenPatch(f"The body of {owner} has inputs, so it cannot be inlined")

    def _replace(self, old: Value, new: Value | None) -> None:
        if new is None:
            if reader := next((use for use in old.uses if use not in self._removed), None):
                raise BrokenPatch(f"The rewrite gave no value for {old}, which {reader} reads")
            return
        if not isinstance(new, Value):
            raise BrokenPatch(f"A rewrite returns a value, such as `node.output`, and not {type(new).__name__}")
        if old.type.contradicts(new.type):
            raise BrokenPatch(f"The rewrite gives {new.type} where {old} is {old.type}", new.producer)
        if not self._is_new(new) or new in self._renamed:
            if new not in self._renamed:
                self._require_readable(new, old.producer)
            else:
                self._require_visible(self._final(new), old.producer)
            given, new = new, self._final(new)
            if old.type.quantization != new.type.quantization:
                raise Decline(
                    f"{old} and {new} are quantised differently, so one cannot stand for the other.", blame=old
                )
            if not _is_output(old, self._removed):
                self._merge(old, new)
                return
            if self._can_give_up_its_name(new, old):
                self._merge(new, old)
                return
            new = self._copy_for_output(given, old)
        if old.producer.scope is not self._scope:
            raise BrokenPatch(f"{old} belongs to another subgraph than the match")
        self._renamed[new] = old
        self._results.append((new, old))

    def _merge(self, going: Value, staying: Value) -> None:
        self._renamed[going] = staying
        self._merged.append((going, staying))

    def _is_new(self, value: Value) -> bool:
        return value.producer in self._draft.nodes

    def _scope_of(self, node: Node) -> Scope:
        return self._scope if node in self._draft.inlined else node.scope

    def _can_give_up_its_name(self, value: Value, output: Value) -> bool:
        producer = value.producer
        is_local = producer.is_op and self._scope_of(producer) is output.producer.scope
        return is_local and producer not in self._removed and not _is_output(value, self._removed)

    def _copy_for_output(self, value: Value, output: Value) -> Value:
        if value.producer.kind == CONSTANT and value.is_constant:
            return self._draft.literal(value.tensor, output.name)
        if output.producer.kind == "Identity" and output.producer.inputs[0] is value:
            role = "an input" if value.producer.kind == INPUT else "an output too, or belongs to an outer graph"
            raise Decline(f"{output} is a graph output and {value} is {role}, so both names must stay.", blame=output)
        return self._out.op("Identity", value)

    def _require_readable(self, value: Value, reader: Node) -> None:
        producer = value.producer
        if value is ABSENT:
            return
        if producer not in producer.scope.nodes:
            raise BrokenPatch(f"The rewrite uses {value}, which is not in this graph", reader)
        if producer in self._removed:
            raise BrokenPatch(f"The rewrite uses {value}, the very value that it replaces", reader)
        self._require_visible(value, reader)
        if producer.is_op and producer.order >= reader.order:
            last = max(node.order for node in self._match.nodes if node.is_op or node is self._match.root)
            if producer.order > max(reader.order, last) and producer not in self._draft.inlined:
                raise BrokenPatch(f"The rewrite uses {value}, which is computed after the match", reader)
            self._keeps_order = False

    def _require_visible(self, value: Value, reader: Node) -> None:
        scope = self._scope_of(value.producer)
        if scope is not reader.scope and scope not in reader.scope.enclosing():
            raise BrokenPatch(f"The rewrite uses {value}, which belongs to another subgraph", reader)

    def _needed(self) -> list[Node]:
        needed, built = self._draft.needed_for([new for new, _ in self._results]), set(self._draft.nodes)
        for node in needed:
            for value in node.inputs:
                if value.producer not in built:
                    self._require_readable(value, node)
        return needed

    def _retyped(self) -> tuple[Retyping, ...]:
        types = [(old, old.type, refined(old, new.type)) for new, old in self._results if old.type is not new.type]
        return tuple([(value, before, after) for value, before, after in types if after is not before])

    def _rewired(self) -> tuple[tuple[Node, Node], ...]:
        affected, translated = dict(self._draft.inlined), self._translated
        for going, _ in self._merged:
            affected.update(going.uses)
            affected[going.producer] = None
        return tuple(
            [
                (node, node.rewired(translated(node.inputs), translated(node.outputs), self._scope_of(node)))
                for node in affected
                if node not in self._removed
            ]
        )

    def _translated(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        renamed = self._renamed
        if renamed.keys().isdisjoint(values):
            return values
        return tuple([self._final(value) if value in renamed else value for value in values])

    def _final(self, value: Value) -> Value:
        """A value that others were merged into may give up its own name afterwards."""
        while value in self._renamed:
            value = self._renamed[value]
        return value

    def _sweep(self, built: list[Node]) -> None:
        """Remove the producers whose last reader goes."""
        removed, going, is_pure = self._removed, list(self._removed), self._match.dialect.is_pure
        kept = {ABSENT}.union(*[node.inputs for node in built], *self._merged)
        lost: dict[Value, int] = {}
        for node in going:
            for value in dict.fromkeys(node.inputs):
                count = lost[value] = lost.get(value, 0) + 1
                producer = value.producer
                if count < len(value.uses) or value in kept or producer in removed:
                    continue
                others = [each for each in producer.outputs if each is not ABSENT] if producer.outputs[1:] else ()
                if others and any(each in kept or lost.get(each, 0) < len(each.uses) for each in others):
                    continue
                if not is_pure(producer):
                    continue
                if not producer.bodies:
                    removed[producer] = None
                    going.append(producer)
                elif not self._holds_match(producer):
                    count = len(removed)
                    self._remove(producer)
                    going += list(removed)[count:]

    def _finished(self, built: list[Node], pass_name: str) -> tuple[Node, ...]:
        """The nodes are in no graph yet, so they can still be changed."""
        parents, lineage = self._match.nodes, self._lineage(built, pass_name)
        names: set[str] = set()
        for node in built:
            node.lineage, node.verbatim = lineage, False
            node.inputs, node.outputs = self._translated(node.inputs), self._translated(node.outputs)
            original = self._draft.updated.get(node)
            if not node.is_op and node.outputs:
                node.name = node.outputs[0].name
            elif original and (original not in self._removed or node.name in names):
                node.name = self._draft.name(f"{node.name}_copy")
                if self._draft.dialect.sources_hold_names:
                    node.source = None
            names.add(node.name)
            if original and not (original.is_op and original in parents):
                node.lineage = Lineage(pass_name, (original,), lineage.churn)
        return tuple(built)

    def _lineage(self, built: list[Node], pass_name: str) -> Lineage:
        parents, churn = self._match.nodes, 0
        for node in parents:
            if node.is_op and node.lineage:
                churn = max(churn, node.lineage.churn)
        if not all(map(_is_op, parents)):
            parents = tuple(filter(_is_op, parents))
        shrinks = sum(map(_is_op, built)) < sum(map(_is_op, self._removed))
        return Lineage(pass_name, parents, churn + (not shrinks and not self._draft.expands_call))


def _is_output(value: Value, removed: dict[Node, None]) -> bool:
    """A body may hand out an outer value directly, but no runtime takes that, so only its own scope is asked."""
    for sink in value.producer.scope.sinks:  # noqa: SIM110 - a generator would double the time.
        if sink in value.uses and sink not in removed:
            return True
    return False
