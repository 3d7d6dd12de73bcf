"""A pass's page: its identity, its schematic, and its source with that of the classes it builds on."""

import inspect
import linecache
import textwrap

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from explorer.render.cards.pictures import before_and_after
from explorer.render.diagram import schematic
from explorer.render.markup import Html, tag
from explorer.rewrite import Pass
from explorer.wording import first_line


def pass_card(definition: Pass, *, with_source: bool) -> Html:
    paragraphs = [each for each in definition.identity.split("\n\n") if each.strip()]
    words = [
        tag("pre.formula", textwrap.dedent(each)) if each.startswith(" ") else tag("p", " ".join(each.split()))
        for each in paragraphs
    ]
    idea = tag("div.stack", tag("h3.name", definition.name), words, _schematic(definition))
    return tag("div.page", idea, _sources(type(definition)) if with_source else None)


def _schematic(definition: Pass) -> Html | None:
    try:
        pair = schematic(definition)
    except Exception as error:  # The example is the user's code.
        return tag("p.finding.bad", f"Its example cannot be drawn: {first_line(error)}")
    return before_and_after(pair) if pair else None


def _sources(cls: type[Pass]) -> Html:
    blocks = []
    for each in cls.__mro__:
        if each is not Pass and issubclass(each, Pass):
            text = class_source(each)
            code = Html(highlight(text, PythonLexer(), HtmlFormatter(nowrap=True)))
            title = "Source" if each is cls else f"It builds on {each.__name__}"
            blocks += [tag("h3", title), tag("pre.source", code) if text else tag("p.note", "Python has not kept it.")]
    return tag("div.stack", blocks)


def class_source(cls: type) -> str:
    """`inspect` finds no class that was defined in a cell, but the code of its methods knows the cell."""
    try:
        return textwrap.dedent(inspect.getsource(cls))
    except (OSError, TypeError):
        pass
    for code in (member.__code__ for member in vars(cls).values() if inspect.isfunction(member)):
        lines = linecache.getlines(code.co_filename)
        for start in reversed(range(min(code.co_firstlineno, len(lines)))):
            if lines[start].lstrip().startswith((f"class {cls.__name__}(", f"class {cls.__name__}:")):
                return textwrap.dedent("".join(inspect.getblock(lines[start:])))
    return ""
