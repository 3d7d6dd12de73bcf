"""The base of passes that share their checks, and so must give the parts of their patterns the same names."""

from typing import ClassVar

from explorer.errors import ExplorerError
from explorer.rewrite import Pass
from explorer.rewrite.pattern import Either, Pattern


class SharedChecks(Pass):
    needs: ClassVar[tuple[str, ...]] = ()
    """The names that the checks read from a match. Every alternative of a subclass's pattern must bind them."""

    def __init_subclass__(cls) -> None:
        for name in cls.needs:
            if isinstance(pattern := getattr(cls, "pattern", None), Pattern) and not _always_binds(pattern, name):
                raise ExplorerError(f"The pattern of {cls.__name__} must name {name!r}, which its base class reads.")
        super().__init_subclass__()


def _always_binds(pattern: Pattern, name: str) -> bool:
    found = [_always_binds(operand, name) for operand in pattern.operands]
    return all(found) if isinstance(pattern, Either) else pattern.name == name or any(found)
