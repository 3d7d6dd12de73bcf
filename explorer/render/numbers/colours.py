"""Blue through clear to orange. Colour-blind readers can tell the two apart, and clear suits a page of any shade."""

import io

import numpy as np

from explorer.render.markup import Html, data_url, tag
from explorer.render.numbers.values import spell

_NEGATIVE, _POSITIVE, _NOT_FINITE = (37, 110, 220), (232, 104, 12), (150, 40, 160)
_LEVELS = 24
_PALETTE = [
    *(
        (*(_NEGATIVE if level < 0 else _POSITIVE), 255 * abs(level) // _LEVELS)
        for level in range(-_LEVELS, _LEVELS + 1)
    ),
    (*_NOT_FINITE, 255),
]


def shades(numbers: np.ndarray, limit: float) -> np.ndarray:
    """Places in the palette. They follow the square root, so that one outlier does not bleach all the rest."""
    is_finite = np.isfinite(numbers)
    share = np.clip(np.where(is_finite, numbers, 0).astype(np.float64) / (limit or 1), -1, 1)
    levels = np.rint(np.sign(share) * np.sqrt(np.abs(share)) * _LEVELS) + _LEVELS
    return np.where(is_finite, levels, len(_PALETTE) - 1).astype(np.uint8)


def tint(shade: int) -> str:
    """A shade, pale enough to write on."""
    *colour, opacity = _PALETTE[shade]
    return f"#{bytes([*colour, opacity * 2 // 5]).hex()}"


def picture(cells: np.ndarray) -> str:
    """The address of a PNG with a pixel for each shade."""
    from PIL import Image

    image, png = Image.fromarray(cells), io.BytesIO()
    image.putpalette([part for colour in _PALETTE for part in colour], "RGBA")
    image.save(png, "png")
    return data_url("image/png", png.getvalue())


def legend(limit: float, *, has_non_finite: bool) -> Html:
    ramp = tag("img", src=picture(np.arange(2 * _LEVELS + 1, dtype=np.uint8)[None]), alt="")
    ticks = (
        tag("span", spell(limit * share, 3 if 100 <= limit < 1000 else 2), " ") for share in (-1, -0.25, 0.0, 0.25, 1)
    )
    odd = tag("span.swatch", style=f"background:#{bytes(_NOT_FINITE).hex()}")
    return tag("div.legend", has_non_finite and tag("span", odd, "NaN or ∞"), tag("div.ramp", ramp, tag("div", ticks)))
