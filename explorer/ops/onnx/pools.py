"""How TFLite's two kinds of padding can stand for those of an ONNX average pool."""

from typing import NamedTuple

import numpy as np

from explorer.errors import Decline
from explorer.ir import Node, shape_text
from explorer.ops.onnx.operands import slides
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.ops.windows import Slide

_MOST_WINDOWS = 2**24
_MOST_SIZES_TRIED = 4096


class PoolPlan(NamedTuple):
    """Pad by `before` and `after`, pool with `padding`, and multiply by `correction` if there is one."""

    padding: str
    before: tuple[int, ...]
    after: tuple[int, ...]
    correction: np.ndarray | None
    reason: str


def plan_pool(pool: Node) -> PoolPlan:
    axes = _possible_slides(pool)
    every = [slide for axis in axes for slide in axis]
    counts_padding = bool(pool.attributes.get("count_include_pad"))

    def divisors(slide: Slide) -> np.ndarray:
        return slide.cells_counted(with_padding=counts_padding)

    # Where the last window stops short of the end, onnxruntime's SAME pads by a negative amount and moves them all.
    if pool.attributes.get("auto_pad", "").startswith("SAME") and any(slide.overhang < 0 for slide in every):
        reason = (
            f"{pool} pads as SAME with a stride longer than its window, and runtimes then place windows differently."
        )
        raise Decline(reason, blame=pool)
    if all(slide.has_windows_of(Slide(*slide[:3])) for slide in every):
        return PoolPlan("VALID", (), (), None, "No window reaches into padding, which is VALID.")
    if any(slide.cells_counted(with_padding=False).min() <= 0 for slide in every):
        raise Decline(f"{pool} has windows that hold nothing but padding.", blame=pool)
    has_same_windows = all(slide.has_windows_of(slide.same()) for slide in every)
    has_same_divisors = has_same_windows and all(
        (divisors(slide) == slide.same().cells_counted(with_padding=False)).all() for slide in every
    )
    # For known sizes the amounts are spelled out, so no runtime has to work out SAME.
    if has_same_divisors and (len(every) == len(axes) or all(slide.overhang >= 0 for slide in every)):
        return PoolPlan("SAME", (), (), None, "SAME gives the same windows and the same divisors.")

    amounts = [{(s.before, max(s.overhang, 0) if s.ceil_mode else s.after) for s in axis} for axis in axes]
    needs_correction = any((divisors(slide) != slide.kernel).any() for slide in every)
    if any(len(each) > 1 for each in amounts) or (needs_correction and len(every) > len(axes)):
        data = pool.inputs[0]
        raise Decline(
            f"The right padding for {pool} depends on the height and width of {data}, which are unknown: its shape "
            f"is {shape_text(data.shape)}.",
            blame=data,
            remedy=FIX_INPUT_SHAPES,
        )
    before, after = zip(*(each.pop() for each in amounts), strict=True)
    correction = np.outer(*(axis[0].kernel / divisors(axis[0]) for axis in axes)) if needs_correction else None
    fault = "would leave the padding out of the divisor" if has_same_windows else "would put the windows elsewhere"
    remedy = "a Pad adds the zeros" + (" and a Mul corrects the divisor" if needs_correction else "")
    return PoolPlan("VALID", before, after, correction, f"SAME {fault}, so {remedy}.")


def _possible_slides(pool: Node) -> list[list[Slide]]:
    """For each axis, how the window moves. Where the size is unknown, one size for every case that can arise."""
    shape = pool.inputs[0].shape or ("?",) * 4
    probe = slides(pool, [1, 1])
    if len(shape) != 4 or min(min(slide.kernel, slide.stride) for slide in probe) < 1:
        raise Decline(f"The window of {pool} does not suit an input of shape {shape_text(shape)}.", blame=pool)
    axes = []
    for axis, (size, slide) in enumerate(zip(shape[2:], probe, strict=True)):
        sizes = [size] if isinstance(size, int) else range(1, slide.kernel + 2 * slide.stride + 1)
        if len(sizes) > _MOST_SIZES_TRIED:
            reason = f"The window of {pool} is too large to try on every size that its input may have."
            raise Decline(reason, blame=pool, remedy=FIX_INPUT_SHAPES)
        possible = (slides(pool, [each, each])[axis] for each in sizes)
        axes.append([each for each in possible if each.size and each.length > 0])
    if not all(axes) or axes[0][-1].length * axes[1][-1].length > _MOST_WINDOWS:
        raise Decline(f"{pool} has no window, or too many, on an input of shape {shape_text(shape)}.", blame=pool)
    return axes
