"""Long lists in plain HTML, which open without a script."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from explorer.render.markup import Html, joined, tag

_MOST_ITEMS = 500

_Item = TypeVar("_Item")


def folded(
    items: Sequence[_Item], first: int, draw: Callable[[Sequence[_Item]], object], most: int = _MOST_ITEMS
) -> Html:
    """The `first` few, and the rest behind "and N more". A notebook stores all that is drawn, so `most` bounds that."""
    if len(items) <= first:
        return joined(draw(items))
    end = tag("p.note", f"These are the first {most:,} of {len(items):,}.") if len(items) > most else None
    rest = tag("details.rest", tag("summary", f"and {len(items) - first:,} more"), draw(items[first:most]), end)
    return joined([draw(items[:first]), rest])
