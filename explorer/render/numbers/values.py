"""Elements of any dtype, as numbers to draw and as text to read."""

import numpy as np

from explorer.wording import elided

_LONGEST_STRING = 24
_SPELLINGS = {"nan": "NaN", "inf": "∞", "-inf": "−∞", "-0": "0"}


def is_text(array: np.ndarray) -> bool:
    return array.dtype.kind in "OSU"


def drawable(array: np.ndarray) -> np.ndarray:
    """Floats that place each element on a colour scale. A complex number counts by its size."""
    if is_text(array):
        return np.zeros(array.shape, np.float32)
    if array.dtype.kind == "c":
        return np.abs(array)
    is_wide = array.dtype.itemsize > 4 or (array.dtype.kind in "iu" and array.dtype.itemsize == 4)
    return array.astype(np.float64 if is_wide else np.float32, copy=False)


def finite_part(numbers: np.ndarray) -> np.ndarray:
    is_finite = np.isfinite(numbers)
    return numbers if is_finite.all() else numbers[is_finite]


def finite_range(numbers: np.ndarray) -> tuple[float, float]:
    if numbers.size:
        low, high = float(numbers.min()), float(numbers.max())
        if np.isfinite(low) and np.isfinite(high):
            return low, high
        return finite_range(finite_part(numbers))
    return 0.0, 0.0


def reach(numbers: np.ndarray) -> float:
    """The largest finite magnitude."""
    return max(map(abs, finite_range(numbers)))


def spell(element: object, digits: int = 4) -> str:
    if isinstance(element, float | complex):
        text = f"{element:.{digits}g}"
        return _SPELLINGS.get(text) or text.replace("e-0", "e-").replace("e+0", "e").replace("-", "−")
    if isinstance(element, bool):
        return "true" if element else "false"
    if isinstance(element, int):
        return str(element).replace("-", "−")
    text = element.decode(errors="replace") if isinstance(element, bytes) else str(element)
    return f"“{''.join(elided(text, _LONGEST_STRING))}”"


def spell_all(array: np.ndarray) -> list[str]:
    return [spell(element) for element in array.ravel().tolist()]
