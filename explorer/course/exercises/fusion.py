"""Fuse a BatchNorm into a convolution's weight and bias, in numpy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from explorer.course.exercises.feedback import Feedback, is_blank, right, unsolved, wrong
from explorer.course.running import run
from explorer.rewrite import Sketch

_CHANNELS = 3
"""Also the length of every other axis, so that a scale along the wrong one is diagnosed and raises no error."""
_EPSILON = 0.25


def check(fuse: Callable[..., Any]) -> Feedback:
    random = np.random.default_rng(0)
    weight = random.normal(size=(_CHANNELS,) * 4)
    bias, gamma, beta, mean, variance = vectors = random.uniform(0.5, 2, (5, _CHANNELS))
    answer = fuse(weight.copy(), *vectors.copy(), _EPSILON)
    if is_blank(answer):
        return unsolved("Work out s and t from the formula for BatchNorm above, and return the new W and b.")
    if not isinstance(answer, tuple | list) or [np.shape(each) for each in answer] != [weight.shape, bias.shape]:
        return wrong(f"Return two arrays: a weight of shape {weight.shape}, and a bias of shape {bias.shape}.")
    scale = gamma / np.sqrt(variance + _EPSILON)

    def scaled(factors: np.ndarray, axis: int = 0) -> np.ndarray:
        return weight * factors.reshape(-1, *[1] * (3 - axis))

    slips_in_weight = {
        "W is scaled along its last axis, the kernel's width. Give s the shape (out, 1, 1, 1).": scaled(scale, 3),
        "W is scaled along axis 1, the input channels. BatchNorm scales the outputs, on axis 0.": scaled(scale, 1),
        "Epsilon is missing. It goes under the square root.": scaled(gamma / np.sqrt(variance)),
        "Epsilon goes under the square root, not after it.": scaled(gamma / (np.sqrt(variance) + _EPSILON)),
        "Gamma is missing from s.": scaled(scale / gamma),
        "W is divided by s, and should be multiplied.": scaled(1 / scale),
        "BatchNorm divides by the deviation, so take a square root.": scaled(gamma / (variance + _EPSILON)),
    }
    slips_in_bias = {
        "The old bias passes through BatchNorm too, so it has to be scaled.": bias + beta - mean * scale,
        "The layer's old bias is missing from the new one.": beta - mean * scale,
        "Beta is missing from the bias.": (bias - mean) * scale,
        "Beta is added after the scale, so it is not scaled.": (bias - mean + beta) * scale,
        "The mean is subtracted, not added.": (bias + mean) * scale + beta,
        "The mean is missing from the bias.": bias * scale + beta,
        "The mean is subtracted before the scale, so it has to be scaled too.": bias * scale + beta - mean,
    }
    if not np.allclose(answer[0], scaled(scale), atol=1e-5):
        return wrong(_diagnosis(answer[0], slips_in_weight) or "Each W[o] should be multiplied by that channel's s.")
    if not np.allclose(answer[1], (bias - mean) * scale + beta, atol=1e-5):
        return wrong(f"The weight is right. {_diagnosis(answer[1], slips_in_bias) or 'The bias should be s × b + t.'}")
    image = random.normal(size=(1, _CHANNELS, 5, 5))
    error = np.abs(_layer(image, weight, *vectors) - _layer(image, *answer)).max()
    return right(f"In onnxruntime, your one Conv is within {error:.1g} of the Conv and the BatchNorm.")


def _diagnosis(given: np.ndarray, slips: dict[str, np.ndarray]) -> str:
    return next((advice for advice, slip in slips.items() if np.allclose(given, slip, atol=1e-5)), "")


def _layer(image: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
    weight, bias, *statistics = (np.asarray(each, np.float32) for each in arrays)
    g = Sketch()
    y = g.Conv(g.input(*image.shape), weight, bias)
    return run(g.model(g.BatchNormalization(y, *statistics, epsilon=_EPSILON) if statistics else y), image)
