"""Ready and declined matches, as lists to choose from."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from explorer.render.view import Data
from explorer.rewrite.verdict import Verdict, grouped

_MOST_MEMBERS = 40

Register = Callable[[Verdict], str]
"""Remembers a verdict, and gives the id by which the view can ask for it."""


def matches_data(ready: Sequence[Verdict], declined: Sequence[Verdict], register: Register) -> Data:
    def members(verdicts: list[Verdict], *, with_reasons: bool) -> Data:
        listed = [
            {"id": register(each), "label": str(each.node), "reason": each.reason if with_reasons else ""}
            for each in verdicts[:_MOST_MEMBERS]
        ]
        return {"count": len(verdicts), "members": listed}

    groups = sorted(grouped(declined), key=lambda group: group.verdicts[0].status != "invalid")
    return {
        "ready": {group.pass_name: members(group.verdicts, with_reasons=False) for group in grouped(ready)},
        "declined": [
            {"pass": name, "cause": cause, "isBroken": verdicts[0].status == "invalid"}
            | members(verdicts, with_reasons=True)
            for name, cause, verdicts in groups
        ],
    }


def verdict_rows(verdicts: Sequence[Verdict], register: Register) -> list[Data]:
    return [
        {
            "id": register(each),
            "pass": each.pass_name,
            "status": "near miss" if each.status == "skipped" else each.status,
            "reason": each.reason,
        }
        for each in verdicts
    ]


def marks_of(ready: Sequence[Verdict], declined: Sequence[Verdict]) -> dict[str, str]:
    """By the name of the node where a match ends. One that some pass can take counts as ready."""
    return {each.node.name: "declined" for each in declined} | {each.node.name: "ready" for each in ready}
