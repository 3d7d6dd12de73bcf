"""The check at the end of each lesson."""

from collections.abc import Callable
from typing import Any

from explorer.course.exercises import (
    average_pool,
    back_ends,
    clinic,
    folding,
    fusion,
    real_model,
    to_a_phone,
    tour,
    transformer,
    whose_bug,
    your_own_pass,
)
from explorer.course.exercises.feedback import Feedback, wrong
from explorer.errors import ExplorerError

_CHECKS: dict[str, Callable[..., Feedback]] = {
    "tour": tour.check,
    "folding": folding.check,
    "fusion": fusion.check,
    "back_ends": back_ends.check,
    "average_pool": average_pool.check,
    "clinic": clinic.check,
    "your_own_pass": your_own_pass.check,
    "real_model": real_model.check,
    "whose_bug": whose_bug.check,
    "transformer": transformer.check,
    "to_a_phone": to_a_phone.check,
}


def grade(lesson: str, *answer: Any) -> Feedback:
    """Check the answer to a lesson's exercise. The result has a `status` (right, wrong or unsolved) and a `message`.

    An error in the answer's own code is raised as it is, so that its traceback shows the line.
    """
    if lesson not in _CHECKS:
        raise ExplorerError(f"There is no exercise named {lesson!r}. The exercises are {', '.join(_CHECKS)}.")
    try:
        return _CHECKS[lesson](*answer)
    except ExplorerError as error:
        return wrong(str(error))
