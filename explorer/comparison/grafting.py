"""Makes the patch of an edit: copies of the second graph's ops, set into the graph as it stands."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from graphlib import CycleError
from itertools import count

from explorer.analysis.verification.subgraph import upstream, with_bodies
from explorer.comparison.edits import Edit
from explorer.comparison.pairs import Pairs, is_converted
from explorer.comparison.signatures import content, is_literal, results
from explorer.comparison.sweeping import unread
from explorer.ir import ABSENT, CONSTANT, Node, Patch, Scope, Tensor, Value, ValueType, in_order
from explorer.ir.node import Lineage
from explorer.ir.order import reads
from explorer.ir.types import ANY_LENGTH
from explorer.rewrite.reordering import reordered

_RESERVED_PREFIX = "_inlfunc_"
"""onnxruntime gives out such names while it loads a model, without looking whether they are free."""


class DoesNotFit(Exception):
    """The graph has moved on in a way that leaves no place for an edit."""


class Grafts:
    """A paired value keeps its name and its readers, whichever graph's ops compute it. Any other is copied once."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.graph = pairs.first.graph
        self.originals: dict[Value, Value] = {}
        """For each copied value, that of the second graph."""
        self.copies: defaultdict[Value, list[Value]] = defaultdict(list)
        self.lead_ins: dict[Value, Node] = {}
        """For a paired value that is held in another type, the op that would make it from its partner."""
        self.bridges: set[str] = set()
        """The names of the conversions that join the two graphs' types while only some edits are made."""
        self.constants: defaultdict[Hashable, list[Value]] = defaultdict(list)
        for node in in_order(self.graph.by_kind[CONSTANT]):
            self.constants[content(node.output)].append(node.output)
        self._unread_constants = {content(n.output) for n in pairs.second.graph.by_kind[CONSTANT] if not n.output.uses}

    def holds(self, value: Value) -> bool:
        return self.graph.values.get(value.name) is value

    def patch(self, edit: Edit) -> Patch:
        """Raises `DoesNotFit`. An empty patch means that nothing is left to do."""
        if not edit.exits and not edit.addition:
            dead = [node for node in self.graph.walk() if self._is_left_over(node)]
            return Patch(tuple(unread(dead, (), self._is_meant_to_be_unread)))
        try:
            return reordered(_Graft(self, edit).patch())
        except CycleError:
            raise DoesNotFit from None

    def is_needed_later(self, value: Value) -> bool:
        is_paired = value in self.pairs.taken or self.originals.get(value) in self.pairs.partners
        return is_paired and value.producer.name not in self.bridges

    def _is_left_over(self, node: Node) -> bool:
        values = results(node)
        if any(value.uses or self._is_meant_to_be_unread(value) for value in values):
            return False
        return node.kind == CONSTANT or (node.is_op and bool(values or node.name not in self.pairs.effects))

    def _is_meant_to_be_unread(self, value: Value) -> bool:
        if is_literal(value) and content(value) in self._unread_constants:
            return True
        theirs = self.pairs.taken.get(value) or self.originals.get(value)
        return theirs is not None and not any(each.uses for each in results(theirs.producer))


class _Graft:
    def __init__(self, grafts: Grafts, edit: Edit) -> None:
        self._grafts, self._pairs, self._graph, self._edit = grafts, grafts.pairs, grafts.graph, edit
        if not all(grafts.holds(old) for old, _ in edit.exits):
            raise DoesNotFit
        self._olds = {new: old for old, new in edit.exits}
        self._replaced = list(dict.fromkeys(old.producer for old, _ in edit.exits))
        self._order = min((node.order for node in self._replaced), default=0)
        self._values: dict[Value, Value] = {ABSENT: ABSENT}
        self._scopes = dict[Scope, Scope]()
        self._added: list[Node] = []
        self._names: set[str] = set()

    def patch(self) -> Patch:
        edit = self._edit
        if edit.is_merge:
            return self._merge(*edit.exits[0])
        if edit.exits and is_literal(edit.exits[0][1]):
            old, new = edit.exits[0]
            self._add_constant(new, old, old.producer.scope)
        else:
            last = edit.addition or edit.exits[0][1].producer
            read = last.inputs if any(body in self._pairs.scopes for body in last.bodies) else reads(last)
            wanted = upstream(read, lambda new: None if self._is_at_hand(new) else new.producer)[0]
            for node in (*wanted, last):
                self._copy(node)
        return self._finished((), ())

    def _merge(self, going: Value, target: Value) -> Patch:
        staying = self._value(target) if target in self._pairs.partners else target
        if target is staying and not self._grafts.holds(target):  # Of equal constants, both are the first graph's.
            raise DoesNotFit
        rewired = tuple(
            (node, node.rewired(tuple(staying if value is going else value for value in node.inputs), node.outputs))
            for node in going.uses
        )
        return self._finished(((going, staying),), rewired)

    def _is_at_hand(self, new: Value) -> bool:
        return new is ABSENT or is_literal(new) or new in self._pairs.partners or self._present_copy(new) is not None

    def _present_copy(self, new: Value) -> Value | None:
        return next(filter(self._grafts.holds, self._grafts.copies.get(new, ())), None)

    def _value(self, new: Value) -> Value:
        """What a copied op reads in place of a value of the second graph."""
        if new not in self._values:
            self._values[new] = self._present_copy(new) or (
                self._constant(new) if is_literal(new) else self._partner(new)
            )
        return self._values[new]

    def _partner(self, new: Value) -> Value:
        old = self._pairs.partners[new]
        if not self._grafts.holds(old):
            raise DoesNotFit
        if not is_converted(old, new):
            return old
        copy = self._converted_copy(old, new)
        self._add_bridge(old, copy)
        return copy

    def _constant(self, new: Value) -> Value:
        """The first graph's own, where it has one with these numbers."""
        home = self._scope_for(new.producer.scope)
        visible = set(home.enclosing())
        equal = [each for each in self._grafts.constants.get(content(new), ()) if self._grafts.holds(each)]
        equal = [each for each in equal if each.producer.scope in visible]
        if equal:
            return max(equal, key=lambda each: (any(n in each.uses for n in self._replaced), each.name == new.name))
        copy = self._fresh(new, _own_type(new))
        self._add_constant(new, copy, home)
        return copy

    def _add_constant(self, new: Value, value: Value, scope: Scope) -> None:
        tensor = new.producer.tensor
        if tensor is None:
            raise DoesNotFit
        own = Tensor(tensor.dtype, tensor.shape, lambda: tensor.array, tensor.source)  # It gets a formula of its own.
        self._add(Node("Constant", CONSTANT, value.name, (), (value,), scope, self._order, tensor=own))

    def _scope_for(self, scope: Scope) -> Scope:
        return self._scopes.get(scope) or self._pairs.scopes[scope]

    def _copy(self, node: Node) -> None:
        scope = self._scope_for(node.scope)
        for body in node.bodies:
            is_paired = body in self._pairs.scopes  # Then it stays, and what differs inside has edits of its own.
            self._scopes[body] = self._pairs.scopes[body] if is_paired else Scope(body.name, body.source)
            for inner in () if is_paired else sorted(body.nodes, key=Node.position):
                if inner.kind != CONSTANT:
                    self._copy(inner)
        inputs = tuple(self._value(value) for value in node.inputs)
        copy = Node(
            *(node.op_type, node.kind, node.name, inputs, node.outputs, scope, self._order),
            {name: with_bodies(held, self._scopes) for name, held in node.attributes.items()},
            *(node.domain, node.tensor, tuple(self._scopes[body] for body in node.bodies)),
            self._pairs.first.adopted_source(node, self._pairs.second.graph),
        )
        inferred = (
            self._pairs.first.infer(copy) if node.is_op and not node.bodies else [ValueType()] * len(node.outputs)
        )
        copy.outputs = tuple(self._result(new, found) for new, found in zip(node.outputs, inferred, strict=True))
        self._add(copy)
        for new in results(node):
            if new in self._olds and self._values[new] is not self._olds[new]:
                self._add_bridge(self._values[new], self._olds[new])

    def _result(self, new: Value, inferred: ValueType) -> Value:
        old = self._olds.get(new)
        if old:
            self._values[new] = self._converted_copy(old, new) if is_converted(old, new) else old
        elif new is not ABSENT:
            own = _own_type(new)
            is_known = inferred.shape is not None and not inferred.contradicts(own)
            self._values[new] = self._fresh(
                new, own._replace(shape=inferred.shape, contents=inferred.contents) if is_known else own
            )
        return self._values[new]

    def _converted_copy(self, old: Value, new: Value) -> Value:
        copy = self._fresh(new, new.type._replace(shape=old.shape, contents=None))
        self._grafts.lead_ins[copy] = self._conversion(old, copy)
        return copy

    def _fresh(self, new: Value, type: ValueType) -> Value:
        value = Value(
            self._free_name(new.name.removeprefix(_RESERVED_PREFIX)),
            source=new.source if not new.producer.is_op else None,
        )
        value.type = type.with_symbols(value.serial)
        self._grafts.originals[value] = new
        self._grafts.copies[new].append(value)
        return value

    def _conversion(self, source: Value, target: Value) -> Node:
        op_type, kind, attributes = self._pairs.first.conversion(source.type, target.type)
        name = self._free_name(f"{target.name}_{op_type}")
        return Node(op_type, kind, name, (source,), (target,), source.producer.scope, self._order, attributes)

    def _add_bridge(self, source: Value, target: Value) -> None:
        self._add(self._conversion(source, target))
        self._grafts.bridges.add(self._added[-1].name)

    def _add(self, node: Node) -> None:
        self._added.append(node)
        for value in results(node):
            if not self._grafts.holds(value):
                value.producer = node

    def _free_name(self, wish: str) -> str:
        names = (wish if number == 1 else f"{wish}_{number}" for number in count(1))
        name = next(each for each in names if each not in self._names and not self._graph.is_name_taken(each))
        self._names.add(name)
        return name

    def _finished(self, merged: tuple[tuple[Value, Value], ...], rewired: tuple[tuple[Node, Node], ...]) -> Patch:
        gone = set(self._olds.values())
        for node in self._replaced:
            if any(v not in gone and (v.uses or self._grafts.is_needed_later(v)) for v in results(node)):
                self._keep_other_results(node, gone)
        read = {value for node in (*self._added, *(after for _, after in rewired)) for value in node.inputs}
        kept_bodies = [body for node in self._added for body in node.bodies]
        removed = unread(
            self._replaced, kept_bodies, lambda value: value in read or self._grafts.is_needed_later(value)
        )
        rewired = tuple(pair for pair in rewired if pair[0] not in removed) + self._name_ops(removed)
        return Patch(tuple(removed), tuple(self._added), rewired, merged)

    def _keep_other_results(self, node: Node, gone: set[Value]) -> None:
        outputs = tuple(Value(self._free_name(f"{v.name}_unread"), v.type) if v in gone else v for v in node.outputs)
        self._add(node.rewired(node.inputs, outputs))
        self._added[-1].name = self._free_name(f"{node.name}_before")

    def _name_ops(self, removed: Mapping[Node, None]) -> tuple[tuple[Node, Node], ...]:
        """A copy has its name in the second model, so that it can be found there. An op in its way is renamed."""
        parents = tuple(node for node in removed if node.is_op)
        lineage = Lineage("compare", parents, 0) if parents else None
        renamed = []
        for node in self._added:
            node.lineage = lineage
            if node.is_op and (namesake := self._graph.ops.get(node.name)) and namesake not in removed:
                copy = namesake.rewired(namesake.inputs, namesake.outputs)
                copy.name = self._free_name(f"{node.name}_before")
                if self._pairs.first.sources_hold_names and not copy.bodies:
                    copy.source = None
                renamed.append((namesake, copy))
            elif not node.is_op and node.outputs:
                node.name = node.output.name
        return tuple(renamed)


def _own_type(new: Value) -> ValueType:
    """Its type without the second graph's symbols, which mean nothing in the first."""
    shape = new.shape and tuple(length if isinstance(length, int) else ANY_LENGTH for length in new.shape)
    return new.type._replace(shape=shape, contents=None)
