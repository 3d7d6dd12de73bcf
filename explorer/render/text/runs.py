"""Steps, the tensors that they make, and a whole run as text."""

import numpy as np

from explorer.analysis.cost import meter_of
from explorer.ir import ValueType
from explorer.render.diagram import side_by_side, step_diagrams
from explorer.render.numbers.values import finite_part
from explorer.render.quantities import change_text
from explorer.render.text.page import indented, paragraph, sections, table
from explorer.render.totals import matches_by_pass, op_counts
from explorer.rewrite.change import TensorDiff
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted

_MOST_TENSORS = 6
_MOST_WRITTEN_OUT = 12


def step_text(step: Step, width: int) -> str:
    tensors = step.tensors
    rows = [(each.name, type_of(each), each.formula) for each in tensors[:_MOST_TENSORS]]
    more = f"\nand {counted(len(tensors) - _MOST_TENSORS, 'more tensor')}" if tensors[_MOST_TENSORS:] else ""
    return sections(
        paragraph(f"Step {step.number}: {step.pass_name}", width) + "\n" + paragraph(step.summary, width),
        side_by_side(*step_diagrams(step)).text(width),
        table(rows, width) + more,
        paragraph(change_text(meter_of(step.timeline).change(step)), width, "Cost: "),
    )


def type_of(diff: TensorDiff) -> str:
    return str(ValueType(diff.tensor.dtype, diff.tensor.shape))


def tensor_text(diff: TensorDiff, width: int) -> str:
    before = diff.derivation.before
    arrays = [*([("before", before.array)] if before else []), *diff.operands.items(), ("after", diff.after)]
    rows = [(label, ValueType(array.dtype, array.shape), _contents(array)) for label, array in arrays]
    lines = [paragraph(diff.name, width), paragraph(diff.formula, width, "  "), indented(table(rows, width - 2))]
    return "\n".join(filter(None, lines))


def _contents(array: np.ndarray) -> str:
    if array.size == 0:
        return "empty"
    if array.size <= _MOST_WRITTEN_OUT or array.dtype.kind in "OSUc":
        items = array.flat[:_MOST_WRITTEN_OUT].tolist()
        texts = [f"{item:.5g}" if isinstance(item, float) else repr(item)[:40] for item in items]
        return ", ".join([*texts, "…"] if array.size > len(items) else texts)
    if array.dtype.kind == "b":
        return f"{np.count_nonzero(array):,} of {array.size:,} are true"
    finite = finite_part(array if array.dtype.kind in "iuf" else array.astype(np.float32))
    parts = [f"{array.size - finite.size:,} not finite"] if finite.size < array.size else []
    if finite.size:
        with np.errstate(over="ignore", invalid="ignore"):
            parts.insert(0, f"from {finite.min():.5g} to {finite.max():.5g}, mean {finite.mean(dtype=np.float64):.3g}")
    return ", ".join(parts)


def timeline_text(timeline: Timeline, width: int) -> str:
    """What has happened up to the cursor."""
    graph, position, total = timeline.graph, timeline.position, len(timeline.steps)
    original = timeline.original_op_counts.total()
    counterpart = timeline.counterpart
    name = f"{graph.name} against {counterpart.name}" if counterpart else graph.name
    if position == 0 and counterpart and counterpart.is_equal:
        return paragraph(counterpart.equality(graph.name), width)
    if position == 0:
        advice = "Go on with .step() or .run()." if total or not timeline.is_complete else "No pass can rewrite it."
        return paragraph(f"{name}: {counted(original, 'node')}. {advice}", width)
    place = f"step {position:,} of {total:,}" if timeline.is_complete else f"step {position:,}"
    if timeline.is_complete and position == total:
        place = counted(position, "step")
    rows = [(f"{count:,}", name) for name, count in matches_by_pass(timeline).items()]
    heading = paragraph(f"{name}: {original:,} → {counted(len(graph.ops), 'node')} after {place}", width)
    return sections(heading, indented(table([("Matches", "Pass"), *rows], width - 2, numeric=[0])))


def op_counts_text(timeline: Timeline, width: int) -> str:
    """Only those that changed."""
    rows = [(f"{old:,}", f"{new:,}", op) for op, (old, new) in op_counts(timeline).items() if old != new]
    return indented(table([("Before".rjust(7), "After", "Op"), *rows], width - 2, numeric=[0, 1])) if rows else ""
