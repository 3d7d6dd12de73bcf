"""Changes to a model's inputs that the user asks for, so that more of the graph is known in advance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral

from explorer.errors import ExplorerError, unknown_name
from explorer.ir import CONSTANT, Graph, Node, Patch, ValueType, shape_text
from explorer.wording import counted, listed


def freeze_inputs(graph: Graph) -> tuple[Patch, str] | None:
    """Make each input that has a default a constant."""
    inputs = [value.producer for value in graph.main.inputs if value.producer.attributes.get("default")]
    if not inputs:
        return None
    constants = [
        Node(
            "Constant",
            CONSTANT,
            n.name,
            (),
            n.outputs,
            n.scope,
            n.order,
            tensor=n.attributes["default"],
            source=n.source,
        )
        for n in inputs
    ]
    retyped = [(n.output, n.output.type, ValueType(n.tensor.dtype, n.tensor.shape)) for n in constants if n.tensor]
    summary = f"Froze {counted(len(inputs), 'input')} with a default into constants: {listed(n.name for n in inputs)}."
    return Patch(tuple(inputs), tuple(constants), retyped=tuple(retyped)), summary


def fix_input_shapes(graph: Graph, shapes: Mapping[str, Sequence[int]]) -> tuple[Patch, str] | None:
    inputs = {value.name: value for value in graph.main.inputs}
    changes = []
    for name, lengths in shapes.items():
        if name not in inputs:
            raise unknown_name("input", name, inputs, f"The inputs are {listed(inputs)}.")
        value = inputs[name]
        if not isinstance(lengths, Sequence) or not all(isinstance(n, Integral) and 0 < n < 2**48 for n in lengths):
            raise ExplorerError(f"The shape for {name} has to be a list of positive whole numbers, not {lengths!r}.")
        fixed = ValueType(value.dtype, tuple(map(int, lengths)), quantization=value.type.quantization)
        if value.dtype is None or value.type.contradicts(fixed):
            raise ExplorerError(f"The input {name} is {value.type}, which {shape_text(fixed.shape)} does not fit.")
        if fixed.shape != value.shape:
            changes.append((value, value.type, fixed))
    if not changes:
        return None
    before = tuple(value.producer for value, _, _ in changes)
    after = tuple(
        replace(node, attributes={**node.attributes, "shape": fixed.shape}, verbatim=False)
        for node, (_, _, fixed) in zip(before, changes, strict=True)
    )
    summary = f"Fixed the shape of {listed(f'{value} at {shape_text(new.shape)}' for value, _, new in changes)}."
    return Patch(before, after, retyped=tuple(changes)), summary
