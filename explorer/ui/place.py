"""Keeps the user's place while the steps up to it are worked out again."""

from collections.abc import Iterator
from contextlib import contextmanager

from explorer.api import Explorer


@contextmanager
def keeping_place(explorer: Explorer) -> Iterator[None]:
    """The end stays the end. Elsewhere the cursor returns to the same match, or to the last before it that is left."""
    timeline = explorer.timeline
    was_at_end = timeline.is_complete and 0 < timeline.position == len(timeline.steps)
    taken = [change.key for step in timeline.steps[: timeline.position] for change in step.changes]
    yield
    if was_at_end:
        explorer.run()
    elif taken:
        with explorer.cursor.changing():
            while taken[-1] not in timeline.history.takers and timeline.extend():
                pass
            takers = timeline.history.takers
            timeline.move_to(next((takers[key][0] for key in reversed(taken) if key in takers), None))
