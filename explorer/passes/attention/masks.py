"""From the masks of spelled-out attention to the one that Attention takes.

They differ on a query that may see no key. Adding the lowest float drowns every score, so Softmax spreads the weight
evenly, but onnxruntime's Attention reads that number as −∞ and gives zeros. So the mask gets the next float instead.
"""

import ml_dtypes
import numpy as np

from explorer.ops.masking import DROWNS_SCORES, choice_of_constants, passable_fill
from explorer.passes.attention.shapes import lengths, shape_of, target
from explorer.rewrite import Builder, Decline, Match, Value

_ROUNDS_HALF_PRECISION = 256


def biases(m: Match) -> list[Value]:
    """The masks that are added to the scores."""
    return [each for each in (m.bias, m.second_bias) if each]


def condition(m: Match) -> Value | None:
    """The mask by which a Where hides scores."""
    return m.keep or m.drop


def fill(m: Match) -> float | None:
    """What a Where puts in place of the scores that it hides."""
    if not m.fill:
        return None
    numbers = np.unique(m.fill.array.astype(np.float64))
    if len(numbers) != 1 or not numbers[0] <= DROWNS_SCORES:
        seen = f"{numbers[0]:g}" if len(numbers) == 1 else "several numbers"
        reason = f"{m.hide} puts {seen} in place of a score. Attention can only add, which is the same from −1e9 down."
        raise Decline(reason, blame=m.fill)
    return float(numbers[0])


def require_scores_above_fill(m: Match) -> None:
    """A key that a bias takes below the fill weighs less than the hidden ones. Attention's mask lies below both."""
    if m.once(fill) is None or (floor := passable_fill(m.hide)) is None:
        return
    for bias in biases(m):
        numbers = _possible_numbers(bias)
        if numbers is None or (numbers[np.isfinite(numbers)] < floor / 4).any():
            raise Decline(
                f"{bias} may take a score as low as the {floor:g} that {m.hide} puts in place of the hidden ones. "
                "Those keys then get weight, and in Attention they would get none.",
                blame=bias,
                remedy="Export the model with the lowest float or −∞ as the fill.",
            )


def require_same_empty_rows(m: Match) -> str:
    """Decline where a query that sees no key would get another number than it does now."""
    if not m.guard and (mask := _may_hide_a_row(m)):
        raise Decline(
            f"{mask} may hide every key from a query. {m.softmax} then gives NaN, and Attention would give zeros.",
            blame=mask,
            remedy="Export the model with a guard after the Softmax, as scaled_dot_product_attention has.",
        )
    for bias in biases(m):
        if bias.dtype == np.float16 and _may_drown_a_row(m, bias):
            raise Decline(
                f"{bias} may hide every key from a query with a large finite number. In float16 that rounds the "
                "scores away, so the result depends on where a runtime rounds, and the fused op rounds elsewhere.",
                blame=bias,
                remedy="Export the model with a boolean mask, or in float32.",
            )
    unknown = [bias for bias in biases(m) if _possible_numbers(bias) is None and not m.guard]
    return f"{unknown[-1]} is taken to leave each query a key above −∞, or it would get NaN now." if unknown else ""


def _possible_numbers(value: Value) -> np.ndarray | None:
    """All that a mask can hold, if it is only chosen from constants."""
    if (found := choice_of_constants(value)) is None:
        return None
    _, choices = found
    return np.concatenate([each.array.astype(np.float64).ravel() for each in choices])


def _may_hide_a_row(m: Match) -> Value | None:
    """A mask that is seen to hold −∞, unless all such masks are constant and leave something in every row."""
    hiding = [bias for bias in biases(m) if (numbers := _possible_numbers(bias)) is not None and -np.inf in numbers]
    if m.once(fill) == -np.inf:
        hiding.append(m.keep or m.drop)
    is_shown = np.array([True])
    for mask in hiding:
        if not mask.is_constant:
            return mask
        is_shown = is_shown & (mask.array == bool(m.keep) if mask is condition(m) else mask.array != -np.inf)
    return None if is_shown.any(-1).all() else hiding[0]


def _may_drown_a_row(m: Match, bias: Value) -> bool:
    is_alone = bias.is_constant and not (m.fill or m.second_bias)
    peaks = np.atleast_1d(bias.array).max(-1, initial=-np.inf) if is_alone else _possible_numbers(bias)
    return peaks is None or bool((np.abs(peaks[np.isfinite(peaks)]) > _ROUNDS_HALF_PRECISION).any())


def attention_mask(m: Match, out: Builder) -> Value | None:
    """onnxruntime broadcasts a mask over the batch and the heads, but needs it to cover every query and key."""
    if not (m.bias or m.fill):
        return None
    mask = _hidden(m, out) if m.fill else (not m.second_bias and _kept(m.bias)) or _added(m, out)
    if not m.once(lengths).same(shape_of(mask)[-2:], (m.q.shape[-2], m.v.shape[-2])):
        mask = out.op("Expand", mask, target(out, (m.q, -2), (m.v, -2)), name="mask")
    return out.op("Unsqueeze", mask, [1], name="one_head") if m.q.rank == mask.rank == 3 else mask


def _hidden(m: Match, out: Builder) -> Value:
    dtype, is_infinite = m.fill.dtype, m.once(fill) == -np.inf
    if is_infinite and not m.bias:
        return m.keep or out.op("Not", m.drop, name="keep")
    shown = _added(m, out) if m.bias else np.zeros((), dtype)
    hidden = np.array(-np.inf if is_infinite else _lowest(dtype) * _just_under_one(dtype), dtype)
    return out.op("Where", condition(m), *((shown, hidden) if m.keep else (hidden, shown)), name="mask")


def _kept(bias: Value) -> Value | None:
    """The boolean mask behind `Where(keep, 0, −∞)`."""
    if bias.producer.kind != "Where":
        return None
    keep, shown, hidden = bias.producer.inputs
    if not (shown.is_constant and hidden.is_constant and keep.shape == bias.shape):
        return None
    return keep if not shown.array.any() and (hidden.array == -np.inf).all() else None


def _added(m: Match, out: Builder) -> Value:
    total = out.op("Add", m.bias, m.second_bias, name="masks") if m.second_bias else m.bias
    return _above_lowest(total, m.q.dtype, out)


def _above_lowest(bias: Value, dtype: np.dtype, out: Builder) -> Value:
    numbers, lowest = _possible_numbers(bias), _lowest(dtype)
    if numbers is not None and lowest not in numbers:
        return bias
    if bias.is_constant:
        lifted = np.where(bias.array == lowest, lowest * _just_under_one(dtype), bias.array)
        formula = "the lowest float, which Attention takes for −∞, becomes the next one"
        return out.constant(lifted.astype(dtype), formula=formula, name="lifted")
    if bias.producer.kind == "Where" and numbers is not None:
        keep, *choices = bias.producer.inputs
        return out.op("Where", keep, *(_above_lowest(each, dtype, out) for each in choices), name="mask")
    return out.op("Mul", bias, out.constant(np.array(_just_under_one(dtype), dtype), name="under_one"), name="mask")


def _lowest(dtype: np.dtype) -> float:
    return float(ml_dtypes.finfo(dtype).min)


def _just_under_one(dtype: np.dtype) -> float:
    return 1 - float(ml_dtypes.finfo(dtype).epsneg)
