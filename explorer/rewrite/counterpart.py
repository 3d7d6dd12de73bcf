"""What a timeline knows of the second model, where its steps are another tool's."""

from collections.abc import Sequence
from typing import NamedTuple

from explorer.ops.runtime import Arrays
from explorer.rewrite.definition import Pass


class Counterpart(NamedTuple):
    name: str
    feeds: Arrays | None
    """The user's inputs, which verification takes where it is given no others."""
    is_lossy: bool
    """Whether it keeps fewer bits on purpose, as a float16 or a quantised copy does."""
    is_equal: bool
    notes: tuple[str, ...]
    advisers: Sequence[Pass]
    """The passes that say what it leaves."""

    def equality(self, first_name: str) -> str:
        return f"{first_name} and {self.name} are equal: they have the same ops and the same weights."
