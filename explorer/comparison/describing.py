"""Plain words for a change that none of our passes would have made."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from explorer.analysis.verification.tolerance import figure
from explorer.comparison.likeness import hold_the_same, other_settings
from explorer.comparison.signatures import operands
from explorer.comparison.similarity import distance
from explorer.ir import Derivation, Node, Patch, Tensor, Value, ValueType, is_float
from explorer.ops import Dialect
from explorer.wording import listed, share

AS_THEY_HAVE_IT = "as the second model has it"
_MOST_WRITTEN_OUT = 8
_MOST_DETAILS = 2
_MOST_ROUNDING = 0.01


class Description(NamedTuple):
    name: str
    sentence: str
    details: str = ""


def described(dialect: Dialect, patch: Patch, bridges: set[str]) -> Description:
    """New weights are also told which ones they replace, for their diff."""
    olds, news = (_ops(nodes, bridges) for nodes in (patch.removed, patch.added))
    twins = _twins(olds, news)
    details = [f"In {new}, {_clauses(texts)}." for new, texts in _differences(dialect, twins, patch).items()]
    if patch.merged:
        going, staying = patch.merged[0]
        subject = f"{listed(olds)} went, and the readers of {going}" if olds else f"The readers of {going}"
        return Description("removed" if olds else "merged", f"{subject} now read {staying}.")
    if not news and patch.added:
        constant = patch.added[0]
        return Description("folded", f"{listed(olds) or constant.name} became the constant {spelled(constant.tensor)}.")
    if not news:
        gone = [str(node) for node in olds] or [node.name for node in patch.removed]
        return Description("removed", f"{listed(gone)} went, as nothing read {'them' if gone[1:] else 'it'}.")
    if not olds:
        return Description("added", f"{listed(news)} came, although nothing reads the result.")
    if len(twins) == len(olds) == len(news) and details:
        return Description("changed", " ".join(details[:_MOST_DETAILS]))
    if len(twins) == len(olds) < len(news) and not details:
        extra = [node for node in news if node not in dict(twins).values()]
        return Description("added", f"{listed(extra)} came in beside {listed(olds)}.")
    return Description("replaced", f"{listed(olds)} became {listed(news)}.", " ".join(details[:_MOST_DETAILS]))


def _clauses(texts: list[str]) -> str:
    return ", and ".join(texts) if len(texts) == 2 else listed(texts, most=3)


def _ops(nodes: Iterable[Node], bridges: set[str]) -> list[Node]:
    ops = [node for node in nodes if node.is_op and node.name not in bridges]
    inner = {body for node in ops for body in node.bodies}
    return sorted((node for node in ops if node.scope not in inner), key=Node.position)


def _twins(olds: list[Node], news: list[Node]) -> list[tuple[Node, Node]]:
    """The ops of one type on both sides, in their order."""
    twins: list[tuple[Node, Node]] = []
    for op_type in dict.fromkeys(node.op_type for node in news):
        sides = [[node for node in nodes if node.op_type == op_type] for nodes in (olds, news)]
        if len(sides[0]) == len(sides[1]):
            twins += zip(*sides, strict=True)
    return twins


def _differences(dialect: Dialect, twins: list[tuple[Node, Node]], patch: Patch) -> dict[Node, list[str]]:
    found = {
        new: [*setting_changes(dialect, old, new), *_operand_changes(old, new, patch)]
        for old, new in twins
        if not new.bodies
    }
    return {node: texts for node, texts in found.items() if texts}


def _operand_changes(old: Node, new: Node, patch: Patch) -> Iterator[str]:
    before, after = operands(old), operands(new)
    if before != after and before == after[::-1]:
        yield "the operands have changed places"
        return
    rounded: list[tuple[Value, Value]] = []
    for a, b in zip(before, after, strict=False):
        if a is not b and a.is_constant and b.is_constant:
            if b.producer in patch.added and a.shape == b.shape and is_float(a.dtype) == is_float(b.dtype):
                b.tensor.derivation = Derivation(AS_THEY_HAVE_IT, a.tensor)
            if _is_only_rounded(a.tensor, b.tensor):
                rounded.append((a, b))
            elif a.dtype != b.dtype or not hold_the_same(a.producer, b.producer):
                yield f"{b} {constant_change(a.tensor, b.tensor)}"
        elif a is not b and a.name and b.name and a.producer not in patch.removed and b.producer not in patch.added:
            yield f"{b} is read in place of {a}"
    if rounded:
        a, b = rounded[0]
        yield f"{listed(b for _, b in rounded)} {'are' if rounded[1:] else 'is'} {b.dtype} in place of {a.dtype}"


def _is_only_rounded(old: Tensor, new: Tensor) -> bool:
    return _is_other_float(old, new) and distance(old.array, new.array, old.size) < _MOST_ROUNDING


def _is_other_float(old: Tensor, new: Tensor) -> bool:
    return old.dtype != new.dtype and is_float(old.dtype) and is_float(new.dtype) and old.shape == new.shape


def setting_changes(dialect: Dialect, old: Node, new: Node) -> list[str]:
    changes = other_settings(dialect, old, new).items()
    return [f"{name} is {_setting(after)} in place of {_setting(before)}" for name, (before, after) in changes]


def _setting(held: object) -> str:
    if isinstance(held, float):
        return figure(held, 6)
    return "unset" if held is None else str(list(held) if isinstance(held, tuple) else held)


def constant_change(old: Tensor, new: Tensor) -> str:
    """Completes a sentence that starts with the name of the new one."""
    if old.dtype != new.dtype and (_is_only_rounded(old, new) or not _is_other_float(old, new)):
        return f"is {new.dtype} in place of {old.dtype}"
    is_short = old.size <= (1 if is_float(old.dtype) else _MOST_WRITTEN_OUT) and len(old.shape) <= 1
    if old.shape != new.shape or is_short or old.dtype.kind in "OU":
        return f"is {spelled(new)} in place of {spelled(old)}"
    if not new.array.any():
        return "is all zeros"
    if np.isfinite(old.array).all() and not np.isfinite(new.array).all():
        return "holds infinity or NaN"
    gap = float(np.abs(new.array.astype(np.float64) - old.array).max())
    overall = distance(old.array, new.array, old.size)
    return f"differs by up to {figure(gap)}" + (f" ({share(overall)} overall)" if np.isfinite(overall) else "")


def spelled(tensor: Tensor | None) -> str:
    assert tensor
    if tensor.size > _MOST_WRITTEN_OUT or tensor.dtype.kind in "OU" or len(tensor.shape) > 1:
        return str(ValueType(tensor.dtype, tensor.shape))
    numbers = ", ".join(_setting(each) for each in tensor.array.reshape(-1).tolist())
    return f"[{numbers}]" if tensor.shape else numbers
