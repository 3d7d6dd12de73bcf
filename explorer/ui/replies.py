"""Turns a view's question into a call, and whatever comes of it into a reply. No failure leaves a view waiting."""

import inspect
import logging
import re
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from explorer.errors import BrokenPassWarning, ExplorerError
from explorer.process import collector_paused
from explorer.render.messages import Envelope
from explorer.wording import first_line

Method = TypeVar("Method", bound=Callable[..., object])


def answers(method: Method) -> Method:
    """Let a view call this method by its name."""
    method.__dict__["answers"] = True
    return method


def reply(message: dict[str, Any], *answerers: object) -> Envelope:
    """The first of `answerers`, or of their `panels`, that knows the question gets the fields that it names."""
    outcome: Envelope = {"viewer": message.get("viewer"), "id": message.get("id")}
    fields = {re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", key): value for key, value in message.items()}
    everyone = (one for each in answerers for one in (each, *getattr(each, "panels", ())))
    methods = (getattr(each, str(message.get("ask")), None) for each in everyone)
    method = next((each for each in methods if hasattr(each, "answers")), None)
    with (
        collector_paused(),
        warnings.catch_warnings(record=True, action="always", category=BrokenPassWarning) as caught,
    ):
        try:
            if method is None:
                raise ExplorerError("That cannot be done here. Is a model open?")
            named = inspect.signature(method).parameters
            outcome["answer"] = method(**{key: value for key, value in fields.items() if key in named})
        except (Exception, KeyboardInterrupt) as error:
            outcome["error"] = explained(error)
    if broken := [str(each.message) for each in caught if each.category is BrokenPassWarning]:
        outcome["warning"] = broken[0]
    return outcome


def explained(error: BaseException) -> str:
    """For the view to show. A fault of our own is also logged, with its traceback."""
    if isinstance(error, ExplorerError | KeyboardInterrupt):
        return str(error) or "That was interrupted."
    logging.getLogger(__name__).error("The view failed", exc_info=error)
    return f"This cannot be shown. {type(error).__name__}: {first_line(error)}"
