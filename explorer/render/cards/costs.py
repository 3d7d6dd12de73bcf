"""Costs as a table, and a profile as a waterfall chart."""

from collections.abc import Iterable

from explorer.analysis.cost import Cost, CostChange
from explorer.analysis.timing import PassTiming, Profile
from explorer.render import quantities
from explorer.render.markup import Html, table, tag

_TONES = {"faster": "good", "slower": "bad", "within noise": ""}


def _totals(cost: Cost) -> Html:
    heads, *rows = quantities.cost_rows(cost)
    notes = (tag("p.note", note) for note in quantities.cost_notes(cost))
    return tag("div.stack", table("table.costs", heads, rows), notes)


def cost_card(cost: Cost, changes: Iterable[CostChange]) -> Html:
    rows = [
        (
            tag("span", f"step {each.step.number:,}", data_step=each.step.number),
            tag("span.name", each.step.pass_name),
            quantities.change_text(each),
        )
        for each in quantities.largest_changes(cost.meter.original, changes)
    ]
    steps = tag("div", tag("h3", "The steps that matter most"), table("table.listing", [], rows))
    return tag("div.beside", _totals(cost), steps if rows else None)


def profile_card(profile: Profile) -> Html:
    charts = (_chart(title, each) for title, each in quantities.modes(profile))
    return tag("div.stack", tag("div.page", charts), (tag("p.note", note) for note in profile.notes))


def _chart(title: str, profile: Profile) -> Html:
    longest = max([profile.before, *(row.after for row in profile.passes)])
    start = _bar(profile.before, profile.before, longest, "")
    rows = [("as loaded", start, quantities.duration(profile.before), ""), *(_row(r, longest) for r in profile.passes)]
    headline = tag("b", quantities.timing_text(profile), ". ")
    return tag(
        "div.stack",
        tag("h3", title),
        tag(f"p.finding.{_TONES[profile.status]}", headline, quantities.main_cause(profile)),
        table("table.waterfall", [], rows),
    )


def _row(row: PassTiming, longest: float) -> tuple[Html, Html, str, Html]:
    tone = _TONES[row.status]
    return (
        tag("span.name", row.pass_name, title=quantities.step_range(row.steps[0].number, row.steps[-1].number)),
        _bar(row.before if tone else row.after, row.after, longest, tone),
        quantities.duration(row.after),
        tag(f"span.gain.{tone}", quantities.gain_text(row)),
    )


def _bar(before: float, after: float, longest: float, tone: str) -> Html:
    """The time that both have is grey, and the difference has the colour of its tone."""
    shared, whole = (f"{100 * each / longest:.1f}%" for each in sorted((before, after)))
    return tag(f"div.time-bar.{tone}", style=f"--shared: {shared}; --whole: {whole}")
