"""What the box of a part says of it."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import groupby

from explorer.render.diagram import captions
from explorer.render.diagram.scene import Box, Summary, Tally
from explorer.render.modules.hierarchy import Hierarchy, Path, span_name
from explorer.render.modules.parts import Part
from explorer.wording import counted, elided

_MOST_TALLIES = 6


def title_of(part: Part) -> str:
    if part.role == "shapes":
        return "Shape arithmetic"
    if part.role == "run":
        inner = [title_of(each) for each in part.parts if each.is_module and not each.path[-1].is_call]
        return f"{inner[0]} … {inner[-1]}" if inner[1:] else _commonest(part)
    return part.path[-1].name if part.path else "model"


def _commonest(part: Part) -> str:
    ranked = Counter(node.op_type for node in part.ops).most_common()
    return ", ".join(elided([op for op, _ in ranked], 2))


def op_counts(part: Part, hierarchy: Hierarchy) -> tuple[Counter[str], Counter[str]]:
    """As loaded, and now. Only of a whole module is the first known."""
    now = Counter(node.op_type for node in part.ops)
    return hierarchy.loaded[part.path].ops if part.is_whole_module else now, now


def part_box(part: Part, hierarchy: Hierarchy, marks: Mapping[str, str], touched: Collection[Path]) -> Box:
    before, now = op_counts(part, hierarchy)
    changes = {op: now[op] - before[op] for op in before | now if now[op] != before[op]}
    states = Counter(marks[node.name] for node in part.ops if node.name in marks)
    summary = Summary(
        part.role,
        _tallies(part, hierarchy),
        sorted(changes.items(), key=lambda each: (each[0] in before, -abs(each[1]), each[0])),
        {state: states[state] for state in ("ready", "declined", "unsupported") if states[state]},
        _repeats(part, hierarchy),
    )
    title, detail = title_of(part), detail_of(part)
    tooltip = " · ".join(filter(None, [title, detail]))
    state = "changed" if states["changed"] or (part.is_module and part.path in touched) else "plain"
    return Box("module", part.id, title, detail, state, twin=f"module {part.id}", tooltip=tooltip, summary=summary)


def detail_of(part: Part) -> str:
    if not part.is_module:
        return counted(len(part.ops), "op") if part.role == "shapes" else ""
    piece = "" if part.is_whole_module else f"part {part.piece[0]} of {part.piece[1]}"
    return ", ".join(filter(None, [part.path[-1].class_name, piece]))


def _repeats(part: Part, hierarchy: Hierarchy) -> str:
    if part.role == "stack" and part.is_whole_module:
        return f"×{hierarchy.stacks[part.path[-1]]}"
    return f"{hierarchy.alike[part.path]} alike" if part.role == "module" and part.path in hierarchy.alike else ""


def _tallies(part: Part, hierarchy: Hierarchy) -> list[Tally]:
    """For a stack, one for each run of layers that have fared alike."""
    layers = [each for each in part.parts if each.role == "module"] if part.role == "stack" else []
    runs = [list(run) for _, run in groupby(layers, lambda each: op_counts(each, hierarchy))]
    if not 0 < len(runs) <= _MOST_TALLIES:
        return [_tally("", part, hierarchy)]
    if len(runs) == 1:
        return [_tally("", runs[0][0], hierarchy, len(layers))]
    return [_tally(span_name(title_of(run[0]), title_of(run[-1])), run[0], hierarchy, len(run)) for run in runs]


def _tally(label: str, part: Part, hierarchy: Hierarchy, copies: int = 1) -> Tally:
    before = op_counts(part, hierarchy)[0].total()
    return Tally(label, before, Counter(map(captions.family, part.ops)), copies)
