"""Checklists, and what running both sides showed."""

from collections.abc import Iterable

from explorer.analysis.verification import Comparison, Verification
from explorer.render.markup import Html, table, tag
from explorer.render.numbers.values import spell
from explorer.rewrite.verdict import Check
from explorer.wording import counted

TONES = {"same": "good", "differs": "bad", "not checked": "unsure"}
_SIGNS = {"passed": "✓", "failed": "✕", "not reached": "–"}
_MOST_COMPARISONS = 12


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
    rows = [(status_label(each.status), each.subject, each.summary) for each in ordered[:_MOST_COMPARISONS]]
    return tag("div", table("table.listing", [], rows), left_out(len(ordered) - len(rows)))


def verification_card(verification: Verification) -> Html:
    steps = verification.steps
    doubtful = [each for each in steps if each.status != "same"]
    heading = tag("h3", f"{len(doubtful):,} of {counted(len(steps), 'step')}")
    return tag(
        "div.stack",
        tag(f"p.finding.{TONES[verification.status]}", status_label(verification.status), " ", verification.summary),
        [tag("h3", "Outputs"), comparison_table(verification.outputs)] if verification.outputs else None,
        [heading, comparison_table(doubtful)] if doubtful else None,
        (tag("p.finding.unsure", warning) for warning in verification.warnings[:_MOST_COMPARISONS]),
        left_out(len(verification.warnings) - _MOST_COMPARISONS),
        (tag("p.note", note) for note in verification.notes),
    )


def left_out(count: int) -> Html | None:
    return tag("p.note", f"and {count:,} more") if count > 0 else None
