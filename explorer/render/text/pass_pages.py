"""A pass as text: its identity, its schematic and its conditions."""

from explorer.render.diagram import schematic, side_by_side
from explorer.render.text.page import indented, paragraph, sections
from explorer.rewrite import Pass
from explorer.rewrite.definition import own_conditions
from explorer.rewrite.shared_checks import BUILDS, shared_conditions
from explorer.wording import first_line, printable


def pass_text(definition: Pass, width: int) -> str:
    parts = [
        printable(each) if each[:1].isspace() else paragraph(" ".join(each.split()), width - 2)
        for each in definition.identity.split("\n\n")
    ]
    if hasattr(definition, "pattern"):
        conditions = [*shared_conditions(definition, fuses_activations=False), *own_conditions(definition)]
        lines = [paragraph(name, width - 2, "• ") for name in (*(name for name, _ in conditions), BUILDS)]
        parts += [_schematic_text(definition, width - 2), "\n".join(["It takes a match where:", *lines])]
    return f"{printable(definition.name)}\n{indented(sections(*parts))}"


def _schematic_text(definition: Pass, width: int) -> str:
    try:
        pair = schematic(definition)
    except Exception as error:  # A user's example may be wrong in any way, and `repr` still has to answer.
        return paragraph(f"Its example fails: {first_line(error)}", width)
    return side_by_side(*pair).text(width) if pair else paragraph(f"Pattern: {definition.pattern!r}", width)
