"""HTML in which text stays text: only what `tag` has built goes in unescaped."""

import base64
import re
from collections.abc import Iterable
from html import escape

from explorer.wording import printable

_VOID = frozenset({"img", "br"})


class Html(str):
    """Markup that is safe to insert as it is."""


def tag(selector: str, *children: object, **attributes: object) -> Html:
    """`tag("p.note", text, data_id=3)`. Children may be nested in lists, and None and False are left out."""
    name, *classes = selector.split(".")
    pairs = {"class": " ".join(filter(None, classes)) or None, **attributes}
    spelled = "".join(
        f' {key.replace("_", "-")}="{escape(printable(str(value)))}"'
        for key, value in pairs.items()
        if value is not None
    )
    return Html(f"<{name}{spelled}>" + ("" if name in _VOID else f"{joined(children)}</{name}>"))


def joined(content: object) -> Html:
    if isinstance(content, Html):
        return content
    if content is None or content is False:
        return Html()
    if isinstance(content, Iterable) and not isinstance(content, str):
        return Html("".join(map(joined, content)))
    return Html(escape(printable(str(content)), quote=False))


def table(selector: str, heads: Iterable[object], rows: Iterable[Iterable[object]]) -> Html:
    head = tag("thead", tag("tr", (tag("th", each) for each in heads))) if heads else None
    return tag(selector, head, tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows)))


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def used_rules(style: str, markup: str) -> str:
    """The rules of a flat style sheet whose classes occur in `markup`. A notebook stores them with every output."""
    used = {name for names in re.findall(r'class="([^"]*)"', markup) for name in names.split()}

    def applies(selectors: str) -> bool:
        return any(used.issuperset(re.findall(r"\.([\w-]+)", each)) for each in selectors.split(","))

    return "".join(head + body for head, body in re.findall(r"([^{}]+)(\{[^{}]*\})", style) if applies(head))
