"""Costs and profiles as text."""

from explorer.analysis.cost import Cost
from explorer.analysis.timing import Profile
from explorer.render import quantities
from explorer.render.text.page import indented, paragraph, sections, table

_LONGEST_BAR = 16


def cost_text(cost: Cost, width: int) -> str:
    changes = quantities.largest_changes(cost.meter.original, cost.steps)
    rows = [(f"step {each.step.number:,}", each.step.pass_name, quantities.change_text(each)) for each in changes]
    return sections(
        table(quantities.cost_rows(cost), width, numeric=[1, 2, 3]),
        f"The steps that matter most:\n{indented(table(rows, width - 2))}" if rows else "",
        "\n".join(paragraph(note, width, "Note: ") for note in quantities.cost_notes(cost)),
    )


def profile_text(profile: Profile, width: int) -> str:
    charts = (_chart(title, each, width) for title, each in quantities.modes(profile))
    return sections(*charts, "\n".join(paragraph(note, width, "Note: ") for note in profile.notes))


def _chart(title: str, profile: Profile, width: int) -> str:
    longest = max([profile.before, *(row.after for row in profile.passes)])

    def bar(seconds: float) -> tuple[str, str]:
        return "█" * max(1, round(_LONGEST_BAR * seconds / longest)), quantities.duration(seconds)

    rows = [("as loaded", *bar(profile.before), "")]
    rows += [(row.pass_name, *bar(row.after), quantities.gain_text(row)) for row in profile.passes]
    heading = paragraph(f"{title}: {quantities.timing_text(profile)}. {quantities.main_cause(profile)}", width)
    return f"{heading}\n{indented(table(rows, width - 2, numeric=[2]))}"
