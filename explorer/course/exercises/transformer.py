"""Causal attention, in numpy."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from explorer.course.exercises.feedback import Feedback, is_blank, right, unsolved, wrong
from explorer.course.running import run
from explorer.rewrite import Sketch

_SHAPES = ((3, 3), (5, 2))
"""Tokens and features. In the square one a missing transpose raises no error, and so can be diagnosed."""


def check(attention: Callable[..., object]) -> Feedback:
    error = 0.0
    for shape in _SHAPES:
        q, k, v = np.random.default_rng(0).normal(size=(3, *shape))
        with np.errstate(all="ignore"):
            answer = attention(q.copy(), k.copy(), v.copy())
        if is_blank(answer):
            return unsolved("Work out the scores, add the mask, take the softmax of each row, and multiply by V.")
        if not isinstance(answer, np.ndarray) or answer.shape != shape:
            return wrong(f"Return an array in the shape of V, {shape}: the weights @ V.")
        if not np.isfinite(answer).all():
            return wrong(
                "The result holds NaN or ∞. Add the mask before the softmax, and let each token see itself, or the "
                "first row is 0 / 0. And 0 × ∞ is NaN, so build the mask with np.triu or np.where, not by multiplying."
            )
        error = max(error, np.abs(answer - _fused(q, k, v)).max())
        if error > 1e-5:
            advice = next((advice for advice, slip in _slips(q, k, v) if np.allclose(answer, slip, atol=1e-5)), "")
            return wrong(
                advice or "The numbers differ. Each row of weights should sum to 1, and be 0 past the diagonal."
            )
    return right(f"Your attention is within {error:.1g} of onnxruntime's fused op.")


def _fused(*operands: np.ndarray) -> np.ndarray:
    g = Sketch(opset=23)
    inputs = (g.input(1, 1, *each.shape) for each in operands)
    return run(g.model(g.Attention(*inputs, is_causal=1)), *(each[None, None] for each in operands))[0, 0]


def _slips(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each combination of slips with its result. The advice is empty for a part that is right."""
    tokens, features = q.shape
    seen = np.tri(tokens)
    products = {"": q @ k.T, "A row of scores belongs to a query, so they are Q @ K.T, not K @ Q.T.": k @ q.T}
    if tokens == features:
        products["K has to be transposed: the scores are Q @ K.T."] = q @ k
        products["The scores are a matrix product, so use @ and not *."] = q * k.T
    divisors = {
        "The scores are not divided by √d.": 1,
        "Divide the scores by the square root of d, not by d.": features,
        "d is the number of features, Q.shape[1], not of tokens.": np.sqrt(tokens),
    }
    divisors = {"": np.sqrt(features)} | {
        advice: each for advice, each in divisors.items() if each != np.sqrt(features)
    }
    for (first, product), (second, divisor) in itertools.product(products.items(), divisors.items()):
        for third, weights in _weights(product / divisor, seen).items():
            yield " ".join(filter(None, (first, second, third))), weights @ v


def _weights(scores: np.ndarray, seen: np.ndarray) -> dict[str, np.ndarray]:
    def shares(powers: np.ndarray, axis: int | None = 1) -> np.ndarray:
        return powers / powers.sum(axis, keepdims=True)

    powers = np.exp(scores)
    masked = powers * seen
    return {
        "": shares(masked),
        "The mask is missing, so tokens read those after them.": shares(powers),
        "The mask hides the earlier tokens. Hide the later ones, above the diagonal.": shares(powers * seen.T),
        "A score of 0 still gets a weight, since e⁰ is 1. Hide a score with −∞.": shares(np.exp(scores * seen)),
        "The mask comes after the softmax, so the rows no longer sum to 1. Add it before.": shares(powers) * seen,
        "The softmax runs down the columns. Each row has to sum to 1, so sum over axis 1.": shares(masked, 0),
        "The softmax runs over the whole table. Each row has to sum to 1, so sum over axis 1.": shares(masked, None),
        "Each column is divided by a row's sum. Sum with keepdims=True.": masked / masked.sum(1),
        "The weights are not divided by each row's sum.": masked,
    }
