"""A node is rebuilt whenever it reads another value. One with thousands of inputs has them replaced all at once."""

from collections.abc import Collection

from explorer.ir import Node, Value
from explorer.rewrite.change import Change
from explorer.rewrite.judge import Judge
from explorer.wording import counted

MOST_INPUTS_TAKEN_SINGLY = 256


def wide_reader(change: Change) -> Node | None:
    """One that has to be rebuilt because the change puts an existing value in place of its match."""
    rebuilt = () if change.patch.added else change.patch.rewired
    return next((node for node, _ in rebuilt if len(node.inputs) > MOST_INPUTS_TAKEN_SINGLY), None)


def with_other_inputs(change: Change, reader: Node, judge: Judge, vetoes: Collection[tuple[str, str]]) -> Change | None:
    """The change, joined by like matches at the reader's other inputs. None if they cannot be joined."""
    root = change.nodes[0]
    going = set(change.patch.removed)
    staying = {value.producer for pair in change.patch.merged for value in pair} - going
    others: dict[Node, list[Value | None]] = {}
    for node in dict.fromkeys(value.producer for value in reader.inputs):
        is_open = node.scope is root.scope and node not in going and node not in staying
        if not is_open or (judge.name, node.name) in vetoes or any(value.is_output for value in node.outputs):
            continue
        equals = judge.existing_equals(node)
        if equals and going.isdisjoint(producers := [value.producer for value in equals if value]):
            others[node] = equals
            going.add(node)
            staying.update(producers)
    if not others:
        return change
    joint = judge.change(root, others)
    rest = f"The same goes for {counted(len(others), 'more input')} of {reader if reader.is_op else 'the outputs'}."
    return joint and joint._replace(summary=f"{change.summary} {rest}")
