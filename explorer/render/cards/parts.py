"""The card of each kind of object that a user gets back."""

from collections.abc import Sequence
from typing import Any

from explorer.analysis.cost import Cost, meter_of
from explorer.analysis.losses import Loss
from explorer.analysis.timing import Profile
from explorer.analysis.verification import Comparison, Verification
from explorer.ir import Node
from explorer.render.cards import checks
from explorer.render.cards.costs import cost_card, profile_card
from explorer.render.cards.losses import loss_chart
from explorer.render.cards.pass_cards import pass_card
from explorer.render.cards.pictures import before_and_after, picture
from explorer.render.diagram import step_diagrams, verdict_diagram
from explorer.render.markup import Html, table, tag
from explorer.render.numbers import tensor_figure
from explorer.render.quantities import change_text
from explorer.rewrite import Pass
from explorer.rewrite.change import TensorDiff
from explorer.rewrite.step import Step
from explorer.rewrite.verdict import Check, Verdict, grouped
from explorer.wording import listed

_MOST_ROWS = 50
_MOST_FIGURES = 4


def card(part: object) -> Html | None:
    """None for what has only a text form."""
    match part:
        case Step():
            heading = _heading(f"step {part.number}", part.pass_name, part.summary)
            cost = tag("p.note", "Cost: ", change_text(meter_of(part.timeline).change(part)))
            return tag("div.stack", heading, before_and_after(step_diagrams(part)), cost)
        case TensorDiff():
            return tensor_figure(part)["html"]
        case Verdict():
            heading = _heading(checks.status_label(part.outcome), part.pass_name, part.summary or str(part.node))
            return tag("div.stack", heading, tag("div.beside", picture(verdict_diagram(part)), findings(part)))
        case Check():
            return checks.checklist([part])
        case Pass():
            return pass_card(part, with_source=False)
        case Verification():
            return checks.verification_card(part)
        case Comparison():
            return checks.comparison_card(part)
        case Cost():
            return cost_card(part, part.steps)
        case Profile():
            return profile_card(part)
        case [first, *_] if all(isinstance(each, Pass if isinstance(first, Pass) else type(first)) for each in part):
            return _listing(part)
    return None


def findings(verdict: Verdict) -> Html:
    return tag(
        "div.stack",
        checks.checklist(verdict.checks) if verdict.checks else None,
        tag("p.finding", verdict.outlook) if verdict.outlook else None,
        tag("pre.source", verdict.traceback) if verdict.traceback else None,
    )


def _heading(label: object, pass_name: str, sentence: str) -> Html:
    return tag("p.heading", tag("b", label), " ", tag("span.name", pass_name), " ", tag("span", sentence))


def _listing(items: Sequence[Any]) -> Html | None:
    shown = items[:_MOST_ROWS]
    rows: list[Sequence[object]]
    match items[0]:
        case Check():
            return checks.checklist(items)
        case Loss():
            return loss_chart(items)
        case Comparison():
            return checks.comparison_table(list(items))
        case TensorDiff():
            figures = (tensor_figure(each)["html"] for each in items[:_MOST_FIGURES])
            return tag("div.stack.figures", figures, checks.left_out(len(items) - _MOST_FIGURES))
        case Verdict():
            return _verdicts(items)
        case Step():
            heads, rows = ["Step", "Pass", "What it does"], [(s.number, _name(s.pass_name), s.summary) for s in shown]
        case Pass():
            heads, rows = ["Pass", "Identity"], [(_name(each.name), each.summary) for each in shown]
        case Node():
            heads = ["Op", "Name", "Reads", "Makes"]
            rows = [(tag("b", n.op_type), n.name, listed(n.inputs), listed(map(repr, n.outputs))) for n in shown]
        case _:
            return None
    return tag("div", table("table.listing", heads, rows), checks.left_out(len(items) - len(rows)))


def _verdicts(verdicts: Sequence[Verdict]) -> Html:
    """Declined matches that are alike share a row. Others keep their own, since the user may want one by its index."""
    is_grouped = all(each.status in ("declined", "invalid") for each in verdicts)
    groups = [group.verdicts for group in grouped(verdicts)] if is_grouped else [[each] for each in verdicts]
    rows = [
        (
            checks.status_label(first.outcome),
            _name(first.pass_name),
            [first.node, tag("span.note", f" and {len(others):,} alike") if others else None],
            first.reason,
        )
        for first, *others in groups[:_MOST_ROWS]
    ]
    return tag("div", table("table.listing", ["", "Pass", "At", "Why"], rows), checks.left_out(len(groups) - len(rows)))


def _name(text: str) -> Html:
    return tag("span.name", text)
