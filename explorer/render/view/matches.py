"""Ready and declined matches, as lists to choose from."""

from collections.abc import Callable, Sequence

from explorer.render.messages import Matches, Member, Members, VerdictRow
from explorer.rewrite.verdict import Verdict, grouped

Register = Callable[[Verdict], str]
"""Remembers a verdict, and gives the id by which the view can ask for it."""


def matches_data(ready: Sequence[Verdict], declined: Sequence[Verdict], register: Register, most: int) -> Matches:
    def members(verdicts: list[Verdict]) -> Members:
        listed: list[Member] = [
            {"id": register(each), "label": str(each.node), "reason": "" if each.status == "ready" else each.reason}
            for each in verdicts[:most]
        ]
        return {"count": len(verdicts), "members": listed}

    groups = sorted(grouped(declined), key=lambda each: each.verdicts[0].status != "invalid")
    return {
        "ready": {group.pass_name: members(group.verdicts) for group in grouped(ready)},
        "declined": [
            {
                "pass": name,
                "cause": cause,
                "isBroken": group[0].status == "invalid",
                **members(group),
            }
            for name, cause, group in groups
        ],
    }


def verdict_rows(verdicts: Sequence[Verdict], register: Register) -> list[VerdictRow]:
    return [
        {
            "id": register(each),
            "pass": each.pass_name,
            "status": each.outcome,
            "reason": each.reason,
        }
        for each in verdicts
    ]


def marks_of(ready: Sequence[Verdict], declined: Sequence[Verdict]) -> dict[str, str]:
    """By the name of the node where a match ends. One that some pass can take counts as ready."""
    return {each.node.name: "declined" for each in declined} | {each.node.name: "ready" for each in ready}
