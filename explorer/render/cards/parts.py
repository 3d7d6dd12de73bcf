"""The card of each kind of object that a user gets back."""

from collections.abc import Callable, Sequence
from typing import Any

from explorer.analysis.cost import Cost, meter_of
from explorer.analysis.losses import Loss
from explorer.analysis.timing import Profile
from explorer.analysis.verification import Comparison, Verification
from explorer.ir import Node
from explorer.render.cards import checks
from explorer.render.cards.costs import cost_card, profile_card
from explorer.render.cards.folding import folded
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

_FIRST_ROWS = 50
_FIRST_FIGURES = 4
_MOST_FIGURES = 12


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
    match items[0]:
        case Check():
            return checks.checklist(items)
        case Loss():
            return loss_chart(items)
        case Comparison():
            return checks.comparison_table(list(items))
        case TensorDiff():
            return tag("div.stack", folded(items, _FIRST_FIGURES, _figures, _MOST_FIGURES))
        case Verdict():
            return _verdicts(items)
        case Step():
            return _table(["Step", "Pass", "What it does"], items, lambda s: (s.number, _name(s.pass_name), s.summary))
        case Pass():
            return _table(["Pass", "Identity"], items, lambda each: (_name(each.name), each.summary))
        case Node():
            return _table(["Op", "Name", "Reads", "Makes"], items, _node_row)
    return None


def _table(heads: list[str], items: Sequence[Any], row: Callable[[Any], Sequence[object]]) -> Html:
    return tag("div", folded(items, _FIRST_ROWS, lambda some: table("table.listing", heads, map(row, some))))


def _figures(diffs: Sequence[TensorDiff]) -> Html:
    return tag("div.stack.figures", (tensor_figure(each)["html"] for each in diffs))


def _node_row(node: Node) -> Sequence[object]:
    return tag("b", node.op_type), node.name, listed(node.inputs), listed(map(repr, node.outputs))


def _verdicts(verdicts: Sequence[Verdict]) -> Html:
    """Declined matches that are alike share a row. Others keep their own, since the user may want one by its index."""
    is_grouped = all(each.status in ("declined", "invalid") for each in verdicts)
    groups = [group.verdicts for group in grouped(verdicts)] if is_grouped else [[each] for each in verdicts]
    return _table(["", "Pass", "At", "Why"], groups, _verdict_row)


def _verdict_row(alike: Sequence[Verdict]) -> Sequence[object]:
    first, *others = alike
    place = [first.node, tag("span.note", f" and {len(others):,} alike") if others else None]
    return checks.status_label(first.outcome), _name(first.pass_name), place, first.reason


def _name(text: str) -> Html:
    return tag("span.name", text)
