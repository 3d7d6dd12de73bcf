"""Colours and strokes. Families and states stay apart for colour-blind readers, and each state has its own sign."""

from collections.abc import Callable
from typing import NamedTuple

FONT = "Arial"
ROOT_CLASS = "rx-diagram"

# Each colour is given for light and for dark.
COLOURS = {
    "paper": ("#ffffff", "#16191f"),
    "card": ("#ffffff", "#232831"),
    "ink": ("#1b2230", "#e9edf3"),
    "soft": ("#5a6474", "#a5aebc"),
    "line": ("#667082", "#8d97a7"),
    "border": ("#c2c9d4", "#485160"),
    "wash": ("#f2f4f7", "#20242c"),
    "parchment": ("#fbf7ec", "#302c24"),
    "frame": ("#47659a", "#9db8e6"),
    "white": ("#ffffff", "#ffffff"),
}
FAMILIES = {
    "layer": ("#2f5a9e", "#3d6db8"),
    "activation": ("#93345c", "#a8456f"),
    "pool": ("#19766a", "#1f8274"),
    "norm": ("#6547a5", "#775ab8"),
    "arithmetic": ("#404a5a", "#566275"),
    "movement": ("#856433", "#8f6d39"),
    "quantizer": ("#666f1c", "#6f7922"),
    "control": ("#14708f", "#1a7c9e"),
    "other": ("#69707c", "#6b727e"),
}


class State(NamedTuple):
    colours: tuple[str, str]
    sign: str
    meaning: str
    outline: str = "ring"


STATES = {
    "removed": State(("#cf3f1d", "#ff8361"), "-", "removed", "broken-ring"),
    "added": State(("#00875f", "#3fd3a2"), "+", "added"),
    "changed": State(("#b97a00", "#f2bb45"), "~", "changed"),
    "kept": State(("#1572c4", "#69b4f7"), "=", "used instead"),
    "match": State(("#1572c4", "#69b4f7"), "*", "matched"),
    "blocker": State(("#cf3f1d", "#ff8361"), "!", "in the way", "heavy-ring"),
    "ready": State(("#00875f", "#3fd3a2"), ">", "a match is ready"),
    "declined": State(("#b97a00", "#f2bb45"), "x", "a match is declined", "broken-ring"),
    "unsupported": State(("#8a3fd1", "#c9a0ff"), "?", "the target lacks it"),
}


class Paint(NamedTuple):
    """Colours are keys of `COLOURS`, or "family" or "state" for those of the enclosing box. Text has a `size`."""

    fill: str = ""
    stroke: str = ""
    width: float = 1
    is_dashed: bool = False
    opacity: float = 1
    size: int = 0
    is_bold: bool = False


PAINTS = {
    "card": Paint("card", "family"),
    "head": Paint("family"),
    "chip": Paint("card"),
    "muted": Paint("wash", "border"),
    "tint": Paint("family", opacity=0.75),
    "slip": Paint("parchment", "border"),
    "gap": Paint("paper", "line", is_dashed=True),
    "ring": Paint("state", "state", 1.6, opacity=0.13),
    "broken-ring": Paint("state", "state", 1.6, is_dashed=True, opacity=0.13),
    "heavy-ring": Paint("state", "state", 2.8, opacity=0.16),
    "highlight": Paint("state", opacity=0.2),
    "badge": Paint("state", "paper", 1.5),
    "sign": Paint(stroke="paper", width=1.7),
    "link": Paint(stroke="line", width=1.25),
    "loose": Paint(stroke="line", width=1.25, is_dashed=True),
    "arrow": Paint("line"),
    "divider": Paint(stroke="border"),
    "module": Paint("card", "line"),
    "frame": Paint("frame", "border", opacity=0.035),
    "frame-head": Paint("frame", opacity=0.11),
    "track": Paint("line", opacity=0.16),
    "count": Paint("white", size=11, is_bold=True),
    "gain": Paint("added", size=11, is_bold=True),
    "loss": Paint("removed", size=11),
    "op": Paint("white", size=12, is_bold=True),
    "on-head": Paint("white", opacity=0.85, size=11),
    "heading": Paint("ink", size=13, is_bold=True),
    "quiet-heading": Paint("soft", size=13),
    "strong": Paint("ink", size=11, is_bold=True),
    "quiet": Paint("soft", size=11, is_bold=True),
    "body": Paint("ink", size=11),
    "soft": Paint("soft", size=11),
}

_PALETTE = COLOURS | FAMILIES | {name: state.colours for name, state in STATES.items()}


def light(colour: str) -> str:
    return _PALETTE[colour][0]


def _variable(colour: str) -> str:
    fallback = f",{light(colour)}" if colour in _PALETTE else ""
    return f"var(--diagram-{colour}{fallback})"


def _declarations(paint: Paint, spell: Callable[[str], str] = _variable) -> str:
    parts = [f"fill:{spell(paint.fill) if paint.fill else 'none'}"]
    if paint.stroke:
        parts.append(f"stroke:{spell(paint.stroke)};stroke-width:{paint.width}")
    if paint.is_dashed:
        parts.append("stroke-dasharray:4 3.5")
    if paint.opacity < 1:
        parts.append(f"fill-opacity:{paint.opacity}")
    if paint.size:
        parts.append(f"font-size:{paint.size}px;font-weight:{700 if paint.is_bold else 400}")
    return ";".join(parts)


def plain_stylesheet() -> str:
    """The light theme for resvg, which knows no CSS variables, and draws text only in a font that is listed."""
    fonts = f'{FONT},"Liberation Sans",Helvetica,"Noto Sans","DejaVu Sans",sans-serif'
    rules = [f"svg{{font-family:{fonts};stroke-linecap:round;stroke-linejoin:round}}"]
    for name, paint in PAINTS.items():
        declared = _declarations(paint, lambda colour: light(colour) if colour in _PALETTE else f"${colour}")
        if "$" not in declared:
            rules.append(f".d-{name}{{{declared}}}")
        for word, boxes in (("$family", FAMILIES), ("$state", STATES)):
            rules += [f".{box} .d-{name}{{{declared.replace(word, light(box))}}}" for box in boxes if word in declared]
    return "".join(rules)


STYLESHEET = "".join(
    [
        f'.{ROOT_CLASS}{{font-family:{FONT},"Liberation Sans",sans-serif;stroke-linecap:round;stroke-linejoin:round}}',
        f".{ROOT_CLASS} text{{white-space:pre;unicode-bidi:bidi-override}}",
        f".{ROOT_CLASS}.alone{{background:{_variable('paper')}}}",
        *(f".{ROOT_CLASS} .d-{name}{{{_declarations(paint)}}}" for name, paint in PAINTS.items()),
        *(f".{ROOT_CLASS} .{name}{{--diagram-family:{_variable(name)}}}" for name in FAMILIES),
        *(f".{ROOT_CLASS} .{name}{{--diagram-state:{_variable(name)}}}" for name in STATES),
        f"[data-theme=dark] .{ROOT_CLASS}{{",
        *(f"--diagram-{name}:{dark};" for name, (_, dark) in _PALETTE.items()),
        "}",
    ]
)
"""Styles every diagram of a page, and makes those under an ancestor with `data-theme="dark"` dark."""
