"""Refuses a pattern that could never match as its author means it to, as soon as the pass is defined."""

from __future__ import annotations

import onnx

from explorer.errors import ExplorerError, unknown_name
from explorer.ops.onnx.schemas import history
from explorer.rewrite.match import RESERVED_NAMES
from explorer.rewrite.pattern import Op, Pattern, Together


def require_sound(pattern: object, owner: str) -> None:
    if not isinstance(pattern, Pattern) or not all(isinstance(root, Op) for root in pattern.roots):
        raise ExplorerError(f'The pattern of {owner} must end in an op, such as op.Mul("x", Const("scale")).')
    if taken := RESERVED_NAMES & pattern.names:
        raise ExplorerError(f"The pattern of {owner} uses the name {min(taken)!r}, which every match has already.")
    for part in pattern.walk():
        if isinstance(part, Together):
            _require_joined(part, pattern, owner)
    for choice in pattern.alternatives:
        lists = {name for part in choice.walk() if isinstance(part, Op) and part.each for name in part.each.names}
        if both := lists and lists & _names_outside_each(choice):
            raise ExplorerError(f"The pattern of {owner} uses {min(both)!r} both inside `each` and outside it.")


def require_real_ops(pattern: Pattern) -> None:
    """TFLite's own ops are in capitals, and a custom op has its domain in front."""
    for part in (part for part in pattern.walk() if isinstance(part, Op)):
        for kind in part.kinds or ():
            if onnx.defs.has(kind):
                attributes = {name for schema in history(kind) for name in schema.defaults}
                if unknown := part.attributes.keys() - attributes:
                    raise unknown_name(f"attribute of {kind}", min(unknown), attributes | {"name", "where", "shared"})
            elif kind.isalnum() and not (kind.isupper() or kind in ("Relu6", "BatchMatMul")):
                known = {schema.name for schema in onnx.defs.get_all_schemas()}
                raise unknown_name("op", kind, known, 'A custom op is written op("domain.Name", …).')


def _require_joined(together: Together, whole: Pattern, owner: str) -> None:
    if together not in whole.alternatives:
        raise ExplorerError(f"The pattern of {owner} has `&` inside an op, and it only joins roots.")
    known = set(_names_outside_each(together.operands[0]))
    for part in together.operands[1:]:
        if any(known.isdisjoint(choice.names) for choice in part.alternatives):
            raise ExplorerError(f"In the pattern of {owner}, the root {part!r} shares no name with those before it.")
        known |= _names_outside_each(part)


def _names_outside_each(pattern: Pattern) -> set[str]:
    operands = () if isinstance(pattern, Op) and pattern.each else pattern.operands
    return {pattern.name}.union(*map(_names_outside_each, operands)) - {""}
