"""Decide when SAME padding gives a pool's own windows."""

import itertools
from collections.abc import Callable

import numpy as np

from explorer.course.exercises.feedback import Feedback, is_blank, right, unsolved, wrong
from explorer.course.matrices import windows
from explorer.ops.windows import Slide

_POOLS = [
    (n, kernel, stride, before, after)
    for n, kernel, stride in itertools.product(range(4, 10), (3, 2, 4), (2, 1, 3))
    for before, after in itertools.product(range(kernel), repeat=2)
]


def check(same_is_right: Callable[..., object]) -> Feedback:
    fitting = 0
    for pool in _POOLS:
        answer = same_is_right(*pool)
        if is_blank(answer):
            return unsolved("Return True or False. What has to agree, for two rows of windows to be the same?")
        if not isinstance(answer, int | np.bool_):
            return wrong(f"Return True or False, not {answer!r}. To compare pairs, put each in brackets.")
        slide = Slide(pool[0], pool[1], pool[2], before=pool[3], after=pool[4])
        fits = slide.has_windows_of(slide.same())
        if bool(answer) != fits:
            return _counterexample(slide, bool(answer))
        fitting += fits
    return right(f"You judged all {len(_POOLS)} pools correctly. SAME fits only {fitting} of them.")


def _counterexample(slide: Slide, answer: bool) -> Feedback:
    same = slide.same()
    if not answer:
        fault = "the windows are the same"
        if same != slide:
            fault += ": the spare padding at the end is never reached"
    elif slide.length != same.length:
        fault = f"the number of windows is {slide.length} in ONNX and {same.length} with SAME"
    else:
        fault = "the windows start in different places"
    row = range(1, slide.size + 1)
    pictures = (
        windows(row, each.kernel, each.stride, (each.before, each.after), f"{title}, pads {each.before, each.after}")
        for title, each in (("ONNX", slide), ("SAME", same))
    )
    case = f"n={slide.size}, kernel={slide.kernel}, stride={slide.stride}, before={slide.before}, after={slide.after}"
    return wrong(f"For {case} you say {answer}, but {fault}.", *pictures)
