"""What can go wrong, in words meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TypeVar

from explorer.wording import listed

T = TypeVar("T")


class ExplorerError(Exception):
    """A request that cannot be met. The message names the cause, and nothing was changed."""


class ModelError(ExplorerError):
    """A model cannot be read or written."""


class BrokenPassWarning(UserWarning):
    """A pass raised an error or built a broken patch. The graph is untouched."""


class Decline(Exception):
    """Raised by a check to turn a match down.

    `reason` says what was needed and what was there, `blame` is the node or value in the way, and
    `remedy` is what the user can do about it.
    """

    is_consequence = False

    def __init__(self, reason: str, *, blame: object = None, remedy: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.blame = blame
        self.remedy = remedy


class NotConstant(Decline):
    """The numbers of a computed value were asked for. After a failed check, that only follows from the failure."""

    is_consequence = True


def raise_if_error(result: T) -> T:
    """A pass that returns its Decline, or any other exception, meant to raise it."""
    if isinstance(result, Exception):
        raise result
    if isinstance(result, type) and issubclass(result, Exception):
        raise TypeError(f"It returned the class {result.__name__}, and has to raise one with a reason")
    return result


def unknown_name(what: str, name: str, known: Iterable[str], hint: str = "") -> ExplorerError:
    """The error for a misspelt name, which offers the nearest known ones."""
    nearest = get_close_matches(name, list(known), n=3)
    advice = f"Did you mean {listed([repr(each) for each in nearest], 'or')}?" if nearest else hint
    return ExplorerError(f"There is no {what} named {name!r}. {advice}".strip())
