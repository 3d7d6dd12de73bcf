"""The view's scripts and styles."""

import hashlib
import re
from functools import cache
from pathlib import Path

from explorer.render.diagram import STYLESHEET
from explorer.render.markup import Html, tag, used_rules

_STATIC = Path(__file__).with_name("static")
_CARD_STYLES = ("base", "cards", "numbers")
_VIEW_STYLES = ("controls", "shell", "stage", "tabs", "opener", "cost", "decisions", "findings", "target")


def host_script(host: str) -> str:
    return _read("link.js") + _read(f"hosts/{host}.js")


@cache
def view_assets() -> dict[str, object]:
    paths = [
        _STATIC / "main.js",
        *(path for folder in ("core", "parts", "tabs") for path in _STATIC.glob(f"{folder}/*.js")),
    ]
    names = sorted(path.relative_to(_STATIC).as_posix() for path in paths)
    style = f"{STYLESHEET}{_style('motion')}.rx{{{''.join(map(_style, _CARD_STYLES + _VIEW_STYLES))}}}"
    return {"modules": {name: _read(name) for name in names}, "style": style}


@cache
def version() -> str:
    """Tells a page that has loaded the view from a kernel with other code."""
    return hashlib.sha256(repr(view_assets()).encode()).hexdigest()[:12]


def standalone(content: Html) -> Html:
    """A card with its own styles. `:not(#_)` makes them outrank the notebook's rules for tables and headings."""
    rules = used_rules("".join(map(_style, _CARD_STYLES)), tag("div.part", content))
    return tag("div.rx.part", tag("style", Html(f".rx:not(#_){{{rules}}}")), content)


@cache
def _style(name: str) -> str:
    text = re.sub(r"/\*.*?\*/", "", _read(f"styles/{name}.css"), flags=re.DOTALL)
    return re.sub(r"\s*([{};,])\s*", r"\1", text).replace(": ", ":").strip()


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")
