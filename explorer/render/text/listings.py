"""Lists of results as tables."""

from collections.abc import Sequence
from typing import Any

from explorer.analysis.verification import Comparison
from explorer.ir import ABSENT, Node
from explorer.render.text.page import table
from explorer.render.text.runs import type_of
from explorer.render.text.verdicts import checklist, verdicts_text
from explorer.rewrite import Pass
from explorer.rewrite.change import TensorDiff
from explorer.rewrite.step import Step
from explorer.rewrite.verdict import Check, Verdict
from explorer.wording import listed

_MOST_ROWS = 80
_LAST_ROWS = 10


def listing_text(items: Sequence[Any], width: int) -> str:
    """Each row starts with its index. A long list is shown by its two ends."""
    if not items:
        return "[]"
    if all(isinstance(each, Check) for each in items):
        return checklist(items, width)
    if all(isinstance(each, Verdict) for each in items):
        return verdicts_text(items, width)
    count = len(items)
    shown = range(count) if count <= _MOST_ROWS else [*range(_MOST_ROWS // 2), *range(count - _LAST_ROWS, count)]
    rows = [(f"[{index}]", *_cells(items[index])) for index in shown]
    length = max(map(len, rows))
    rows = [(*row, *[""] * (length - len(row))) for row in rows]
    if count > _MOST_ROWS:
        rows.insert(-_LAST_ROWS, ("…", *[""] * (length - 2), f"{count - len(rows):,} more"))
    return table(rows, width, numeric=[0])


def _cells(item: object) -> tuple[object, ...]:
    match item:
        case Step():
            return f"step {item.number}", item.pass_name, item.summary
        case Pass():
            return item.name, item.summary
        case TensorDiff():
            return item.name, type_of(item), item.formula
        case Comparison():
            return item.subject, item.summary
        case Node():
            inputs = listed(each for each in item.inputs if each is not ABSENT)
            return item.op_type, item.name, f"reads {inputs or 'nothing'}"
    return (" ".join(repr(item).split("\n\n")[0].split()),)
