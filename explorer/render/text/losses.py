"""The errors that the steps of a lossy copy add, as text."""

from collections.abc import Sequence

from explorer.analysis.losses import Loss
from explorer.render.cards.losses import bar_lengths
from explorer.render.text.page import table
from explorer.wording import counted, share

_LONGEST_BAR = 24


def losses_text(losses: Sequence[Loss], width: int, most: int = 20) -> str:
    rows = [
        (f"step {each.step.number:,}", share(each.error), "█" * max(1, round(_LONGEST_BAR * length)), each.subject)
        for each, length in zip(losses[:most], bar_lengths(losses), strict=False)
    ]
    more = f"\nand {counted(len(losses) - most, 'more step')}" if losses[most:] else ""
    return table(rows, width, numeric=[1]) + more
