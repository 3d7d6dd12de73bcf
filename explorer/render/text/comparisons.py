"""What verification found, as text."""

from collections.abc import Sequence

from explorer.analysis.verification import Comparison, Verification
from explorer.render.text.page import indented, paragraph, sections
from explorer.wording import counted

_HEADINGS = {"same": "✓ Verified: ", "differs": "✗ Mismatch: ", "not checked": "? Not fully checked: "}
_SIGNS = {"same": "✓ ", "differs": "✗ ", "not checked": "? "}
_MOST_LISTED = 8


def comparison_text(comparison: Comparison, width: int) -> str:
    return paragraph(f"{comparison.subject}: {comparison.summary}", width, _SIGNS[comparison.status])


def verification_text(verification: Verification, width: int) -> str:
    """Every output is listed, and those steps that differ or were not checked."""
    sign, _, heading = _HEADINGS[verification.status].partition(" ")
    doubtful = [each for each in verification.steps if each.status != "same"]
    lines = [*_listed(verification.outputs, "output", width - 2), *_listed(doubtful, "step", width - 2)]
    remarks = [paragraph(note, width - 2, "Note: ") for note in verification.notes]
    remarks += [paragraph(warning, width - 2, "Warning: ") for warning in verification.warnings[:_MOST_LISTED]]
    if len(verification.warnings) > _MOST_LISTED:
        remarks.append(f"And {counted(len(verification.warnings) - _MOST_LISTED, 'more warning')}.")
    return sections(
        paragraph(heading + verification.summary, width, f"{sign} "),
        indented("\n".join(lines)),
        indented("\n".join(remarks)),
    )


def _listed(comparisons: Sequence[Comparison], noun: str, width: int) -> list[str]:
    worst_first = sorted(comparisons, key=lambda each: (each.status != "differs", each.status == "same"))
    lines = [comparison_text(each, width) for each in worst_first[:_MOST_LISTED]]
    left = len(comparisons) - len(lines)
    return [*lines, f"  and {counted(left, f'more {noun}')}"] if left else lines
