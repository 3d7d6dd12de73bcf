"""Verdicts and their checklists as text."""

from collections.abc import Iterable, Sequence

from explorer.ir import Node
from explorer.render.diagram import verdict_diagram
from explorer.render.text.page import indented, paragraph, sections
from explorer.rewrite.verdict import Check, Verdict, grouped
from explorer.wording import counted, listed, printable

_SIGNS = {"passed": "✓", "failed": "✗", "not reached": "·"}
_DEEDS = {
    "ready": "can take",
    "applied": "took",
    "declined": "declines",
    "invalid": "fails on",
    "near miss": "just misses",
    "broken up": "no longer finds",
    "no match": "is about",
}


def checklist(checks: Iterable[Check], width: int) -> str:
    lines = []
    for check in checks:
        name = f"{check.name} (not reached)" if check.status == "not reached" else check.name
        lines.append(paragraph(name, width, f"{_SIGNS[check.status]} "))
        lines += [paragraph(text, width, "    ") for text in (check.seen, check.remedy) if text]
    return "\n".join(lines)


def verdict_text(verdict: Verdict, width: int) -> str:
    heading = paragraph(
        f"{verdict.pass_name} {_DEEDS[verdict.outcome]} {listed(sorted(verdict.nodes, key=Node.position))}", width
    )
    return sections(
        f"{heading}\n{paragraph(verdict.reason, width, '  ')}",
        indented(checklist(verdict.checks, width - 2)),
        indented(printable(verdict.traceback).rstrip()),
        indented(verdict_diagram(verdict).text()),
    )


def verdicts_text(verdicts: Sequence[Verdict], width: int) -> str:
    """Those that are alike are told once, by the first of them."""
    if not verdicts:
        return paragraph(
            "There is none at the cursor. ex.matches() lists what can be applied, ex.declined() what is turned down, "
            "ex.unsupported() what a target lacks, and ex.why(name) what each pass makes of one node.",
            width,
        )
    statuses = dict.fromkeys(verdict.status for verdict in verdicts)
    groups = [group for status in statuses for group in grouped(each for each in verdicts if each.status == status)]
    return sections(*(_group_text(group.verdicts, width) for group in groups))


def _group_text(verdicts: list[Verdict], width: int) -> str:
    first = verdicts[0]
    what = counted(len(verdicts), "match", "matches") if len(verdicts) > 1 else first.node
    lines = [paragraph(f"{first.pass_name} {_DEEDS[first.outcome]} {what}", width)]
    if first.status == "declined":
        lines.append(paragraph(first.cause, width, "  needs: "))
    lines.append(paragraph(first.reason, width, "  first: " if len(verdicts) > 1 else "  "))
    if len(verdicts) > 1:
        lines.append(paragraph(listed(each.node.name for each in verdicts), width, "  at:    "))
    return "\n".join(lines)
