"""The errors that the steps of a lossy copy add, as bars."""

import math
from collections.abc import Sequence

from explorer.analysis.losses import Loss
from explorer.render.cards.folding import folded
from explorer.render.markup import Html, tag
from explorer.wording import share


def loss_chart(losses: Sequence[Loss], most: int = 20) -> Html:
    """In a live view each row leads to its step."""
    rows = [
        tag(
            "div.loss",
            tag("span.note", f"step {each.step.number:,}"),
            tag("span.subject", each.subject, title=each.step.summary),
            tag("span.bar", tag("span", style=f"width:{100 * length:.1f}%")),
            tag("b", share(each.error)),
            data_step=each.step.number,
        )
        for each, length in zip(losses, bar_lengths(losses), strict=True)
    ]
    heading = tag("h3", "The error that each step adds to its own result")
    return tag("div.losses", heading, folded(rows, most, list))


def bar_lengths(losses: Sequence[Loss]) -> list[float]:
    """From 0 to 1. An overflow fills its bar, and does not shrink the others to nothing."""
    longest = max((each.error for each in losses if math.isfinite(each.error)), default=1)
    return [min(each.error / longest, 1) for each in losses]
