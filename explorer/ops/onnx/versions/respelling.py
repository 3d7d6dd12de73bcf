"""Takes an op through each change between two opsets.

A change without a rule only adds types, or adds inputs and attributes whose absence means what the op meant before.
The schemas then say all that is needed.
"""

from functools import cache
from typing import NamedTuple

from explorer.ir import Value
from explorer.ops.onnx.schemas import Schema, find_schema, history
from explorer.ops.onnx.versions.call import Call, Rule
from explorer.ops.onnx.versions.downward import DOWNWARD
from explorer.ops.onnx.versions.moves import IMPLIED, WITHOUT_EFFECT
from explorer.ops.onnx.versions.upward import UPWARD

NEWEST_KNOWN_OPSET = 29
"""The rules cover the changes up to here. Of later ones, a model is taken across those that only add types."""


class Change(NamedTuple):
    """One change in the direction of travel. `after` is None where the op does not exist yet."""

    version: int
    is_upward: bool
    before: Schema
    after: Schema | None
    rule: Rule | None


@cache
def changes(kind: str, opset: int, target: int) -> tuple[Change, ...]:
    """Those on the way that ask for more than a look at the types."""
    is_upward, found = opset < target, []
    for newer in history(kind):
        version = newer.since_version
        if min(opset, target) < version <= max(opset, target):
            older = find_schema(kind, "", version - 1)
            before, after = (older, newer) if is_upward else (newer, older)
            rule = (UPWARD if is_upward else DOWNWARD).get((kind, version))
            if before and (rule or not after or not _only_adds_types(before, after, version)):
                found.append(Change(version, is_upward, before, after, rule))
    return tuple(reversed(found) if is_upward else found)


def _only_adds_types(a: Schema, b: Schema, version: int) -> bool:
    return a.defaults == b.defaults and (version <= NEWEST_KNOWN_OPSET or a.in_onnx.doc == b.in_onnx.doc)


def respell(call: Call) -> Value | None:
    """Edit the call for its target, or return the result of the ops that take its place. Declines if neither works."""
    while ahead := changes(call.kind, call.opset, call.target):
        change, kind = ahead[0], call.kind
        if change.version > NEWEST_KNOWN_OPSET and call.outputs:
            raise call.refusal(f"may mean something else: how opset {change.version} changed it is not known here")
        call.opset = change.version if change.is_upward else change.version - 1
        _carry_implied_attributes(call, change)
        if change.rule and (result := change.rule(call)):
            return result
        if call.kind == kind:
            _carry_defaults(call, change)
    return None


def _carry_implied_attributes(call: Call, change: Change) -> None:
    for name, implied in IMPLIED.get((call.kind, change.version), {}).items():
        if change.is_upward:
            call.attributes[name] = implied
        elif (setting := call.attributes.pop(name, change.before.defaults[name])) != implied:
            raise call.refusal(f"always works as with {name}={implied}, and not {setting}")


def _carry_defaults(call: Call, change: Change) -> None:
    if change.after is None:
        raise call.refusal(f"does not exist: it came with opset {change.version}")
    attributes, after = call.attributes, change.after.defaults
    for name, default in change.before.defaults.items():
        if name in after:
            if default is not None and default != after[name]:
                attributes.setdefault(name, default)
        elif (setting := attributes.pop(name, default)) != default and name not in WITHOUT_EFFECT:
            raise call.refusal(f"has no attribute {name}, which is {setting} here")
