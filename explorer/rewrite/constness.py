"""Why a value is not a constant."""

from collections.abc import Iterator
from itertools import islice

from explorer.errors import Decline
from explorer.ir import CONSTANT, INPUT, Node, Value
from explorer.ir.order import reads
from explorer.ops import families

_LONGEST_CONSTANT_RECIPE = 24
_UNPREDICTABLE = families.RANDOM | families.STATE
FREEZE_INPUTS = "If nobody overrides it, load the model with freeze_inputs=True."


def is_nearly_constant(value: Value) -> bool:
    """Whether a value comes from stored numbers alone, although it is no constant as it stands."""
    recipe = islice(enumerate(_upstream(value)), _LONGEST_CONSTANT_RECIPE + 1)
    return not any(count == _LONGEST_CONSTANT_RECIPE or _varies(node) for count, node in recipe)


def require_constant(value: Value, role: str = "") -> None:
    if not value.is_constant:
        raise why_not_constant(value, role)


def why_not_constant(value: Value, role: str = "") -> Decline:
    subject, producer = f"The {role} {value}" if role else value.name, value.producer
    if producer.kind == CONSTANT:
        form = producer.attributes.get("form", "stored in a form that is too large or too new to read")
        return Decline(f"{subject} is {form}, so passes leave it as it is.", blame=value)
    obstacle = None
    for node in _upstream(value):
        if _varies(node):
            return Decline(_run_time_reason(subject, producer, node), blame=value)
        if node.kind == CONSTANT and "form" in node.attributes:
            return Decline(f"{subject} comes from {node.name}, which is {node.attributes['form']}.", blame=value)
        if obstacle is None and (node.kind == INPUT or node.kind in families.QUANTIZERS):
            obstacle = node
    if obstacle is None:
        reason = f"{subject} is still computed by {producer}, from constants."
        return Decline(reason, blame=producer, remedy="It has to be folded first, by fold_constants.")
    if obstacle.kind != INPUT:
        return Decline(f"{subject} is quantised: it comes from {obstacle}, and has to stay that way.", blame=obstacle)
    source = "is" if obstacle is producer else f"comes from {obstacle.name},"
    reason = f"{subject} {source} a model input with a default, which the caller may override."
    return Decline(reason, blame=value, remedy=FREEZE_INPUTS)


def _run_time_reason(subject: str, producer: Node, source: Node) -> str:
    if source.kind != INPUT:
        what = "state" if source.kind in families.STATE else "random numbers"
        return f"{subject} is not a constant: it depends on the {what} of {source}."
    owner = source.scope.owner
    what = f"input of the body of {owner}" if owner else "model input"
    if source is producer:
        return (
            f"{subject} is {'an' if owner else 'a'} {what}, so it is known only at run time, and a constant is needed."
        )
    return f"{subject} is computed at run time, by {producer}, from the {what} {source.name}. A constant is needed."


def _varies(node: Node) -> bool:
    return (node.kind == INPUT and "default" not in node.attributes) or node.kind in _UNPREDICTABLE


def _upstream(value: Value) -> Iterator[Node]:
    """Depth first, as that reaches an input soonest."""
    stack, seen = [value.producer], {value.producer}
    while stack:
        node = stack.pop()
        yield node
        for operand in reversed(list(reads(node)) if node.bodies else node.inputs):
            if operand.producer not in seen and operand.producer.tensor is None:
                seen.add(operand.producer)
                stack.append(operand.producer)
