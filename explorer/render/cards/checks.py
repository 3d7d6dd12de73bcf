"""Checklists, and what running both sides showed."""

from collections.abc import Iterable

from explorer.analysis.verification import Comparison, Verification
from explorer.render.cards.folding import folded
from explorer.render.markup import Html, table, tag
from explorer.render.numbers.values import spell
from explorer.rewrite.verdict import Check
from explorer.wording import counted

TONES = {"same": "good", "differs": "bad", "not checked": "unsure"}
_SIGNS = {"passed": "✓", "failed": "✕", "not reached": "–"}
_FIRST_COMPARISONS = 12


def status_label(status: str) -> Html:
    return tag(f"span.status.{status.replace(' ', '-')}", status)


def checklist(checks: Iterable[Check]) -> Html:
    lines = [
        tag(
            f"li.{check.status.replace(' ', '-')}",
            tag("span.tick", _SIGNS[check.status], " ", title=check.status),
            tag("span.needed", check.name, " "),
            tag("span.seen", check.seen, " ") if check.seen else None,
            tag("span.remedy", check.remedy) if check.remedy else None,
        )
        for check in checks
    ]
    return tag("ul.checklist", lines) if lines else tag("p.note", "No pass made this step, so none checked it.")


def comparison_card(comparison: Comparison) -> Html:
    figures = {
        "Measured on": comparison.tensor,
        "Difference": comparison.error,
        "Rounding allows": comparison.tolerance,
    }
    facts = [
        (tag("dt", label), tag("dd", value if isinstance(value, str) else spell(float(value), 2)))
        for label, value in figures.items()
        if value is not None
    ]
    finding = tag(f"p.finding.{TONES[comparison.status]}", tag("b", comparison.subject), ": ", comparison.summary)
    return tag("div", finding, tag("dl.facts", facts) if facts else None)


def comparison_table(comparisons: list[Comparison]) -> Html:
    """Those that need attention come first."""
    ordered = sorted(comparisons, key=lambda each: ["differs", "not checked", "same"].index(each.status))
    rows = [(status_label(each.status), each.subject, each.summary) for each in ordered]
    return tag("div", folded(rows, _FIRST_COMPARISONS, lambda some: table("table.listing", [], some)))


def verification_card(verification: Verification) -> Html:
    steps = verification.steps
    doubtful = [each for each in steps if each.status != "same"]
    heading = tag("h3", f"{len(doubtful):,} of {counted(len(steps), 'step')}")
    return tag(
        "div.stack",
        tag(f"p.finding.{TONES[verification.status]}", status_label(verification.status), " ", verification.summary),
        [tag("h3", "Outputs"), comparison_table(verification.outputs)] if verification.outputs else None,
        [heading, comparison_table(doubtful)] if doubtful else None,
        folded(verification.warnings, _FIRST_COMPARISONS, lambda some: [tag("p.finding.unsure", x) for x in some]),
        (tag("p.note", note) for note in verification.notes),
    )
