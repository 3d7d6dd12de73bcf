"""Reorder a fully connected layer's weights for an image whose channels come last."""

from collections.abc import Callable

import numpy as np

from explorer.course.exercises.feedback import Feedback, is_blank, right, unsolved, wrong

_OUTPUTS = 2
_IMAGES = ((3, 4, 5), (6, 2, 3))
"""Channels, height and width. They differ, so that each wrong order gives a result of its own."""


def check(reorder: Callable[..., object]) -> Feedback:
    random = np.random.default_rng(0)
    for shape in _IMAGES:
        image = random.normal(size=shape)
        weight = random.normal(size=(_OUTPUTS, image.size))
        answer = reorder(weight.copy(), *shape)
        if is_blank(answer):
            return unsolved("Give each row of W the shape of the image, move its axes, and flatten it again.")
        if not isinstance(answer, np.ndarray) or answer.shape != weight.shape:
            seen = answer.shape if isinstance(answer, np.ndarray) else type(answer).__name__
            return wrong(f"Return an array in the shape of W, {weight.shape}, not {seen}.")
        if not np.allclose(answer @ image.transpose(1, 2, 0).ravel(), weight @ image.ravel()):
            return wrong(_diagnosis(answer, weight, *shape))
    return right("The layer gives the same result on the NHWC image, and no Transpose is left to run.")


def _diagnosis(answer: np.ndarray, weight: np.ndarray, channels: int, height: int, width: int) -> str:
    images, turned = weight.reshape(-1, channels, height, width), weight.reshape(-1, height, width, channels)
    backwards = "That goes from HWC to CHW, and W is in CHW now. Reshape it to (outputs, channels, height, width)."
    slips = [
        ("W is as it was. A reshape moves nothing in memory, so you need a transpose too.", weight),
        (backwards, turned.transpose(0, 3, 1, 2)),
        (
            "Reshape to the order that W has now: channels, height, width.",
            turned.transpose(0, 2, 3, 1),
        ),
        ("The height and the width have changed places. Only the channels move.", images.transpose(0, 3, 2, 1)),
        ("That gives WCH. transpose lists the old axes in their new order: 0, 2, 3, 1.", images.transpose(0, 3, 1, 2)),
    ]
    if advice := next((advice for advice, slip in slips if np.allclose(answer, slip.reshape(weight.shape))), ""):
        return advice
    if not np.allclose(np.sort(answer), np.sort(weight)):
        return "Each row should keep its own weights, in another order. Leave axis 0, the outputs, where it is."
    return "The weights are in another order than the image's numbers, which is height, width, channels."
