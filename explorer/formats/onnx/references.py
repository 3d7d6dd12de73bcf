"""The parts of a file that name values or nodes without being part of the graph, kept true as it is rewritten."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

import onnx

from explorer.formats.names import UniqueNames
from explorer.ir import Graph, Scope
from explorer.wording import listed, printable


def separate_node_names(message: onnx.GraphProto, source: onnx.GraphProto) -> None:
    """A node that came out of a branch may share its name with one here, which then keeps it."""
    counts = Counter(node.name for node in message.node)
    if repeated := {name for name, count in counts.items() if name and count > 1}:
        clashing = [node for node in message.node if node.name in repeated]
        native = {(node.name, node.op_type, *node.output) for node in source.node}
        names = UniqueNames(counts)
        for node in sorted(clashing, key=lambda node: (node.name, node.op_type, *node.output) not in native):
            node.name = names.claim(node.name)


def write_quantization_annotations(graph: Graph, scope: Scope, message: onnx.GraphProto) -> None:
    """Those of the values that remain. No op need read a scale or a zero point, so one that went is stored again."""
    source: onnx.GraphProto = scope.source
    stored = {each.name: each for each in source.initializer} if source.quantization_annotation else {}
    restored: dict[str, onnx.TensorProto] = {}

    def remains(name: str) -> bool:
        return name in graph.values and graph.values[name].producer.scope in scope.enclosing()

    for annotation in source.quantization_annotation:
        gone = [entry.value for entry in annotation.quant_parameter_tensor_names if not remains(entry.value)]
        if remains(annotation.tensor_name) and all(name in stored and name not in graph.values for name in gone):
            message.quantization_annotation.append(annotation)
            restored |= {name: stored[name] for name in gone}
    message.initializer.extend(restored.values())


def update_sharding(message: onnx.NodeProto, source: onnx.NodeProto, *, is_same_op: bool) -> None:
    """A spec follows a value that only has another name. A rewritten operand may have other axes, and loses it."""
    if not message.device_configurations:
        return
    names: Sequence[str] = [*message.input, *message.output]
    renamed = dict(zip((*source.input, *source.output), names, strict=True)) if is_same_op else {}
    for configuration in message.device_configurations:
        specs, seen = configuration.sharding_spec, set()
        for spec in list(specs):
            spec.tensor_name = renamed.get(spec.tensor_name, spec.tensor_name)
            if spec.tensor_name not in names or spec.tensor_name in seen:
                specs.remove(spec)
            else:
                seen.add(spec.tensor_name)


def drop_stale_training_info(graph: Graph, original: onnx.ModelProto, model: onnx.ModelProto) -> None:
    """Training would fail on a value that went, and go astray on a weight that was fused, folded or merged."""
    if not original.training_info:
        return
    infos = original.training_info
    trained = {binding.key for info in infos for binding in (*info.initialization_binding, *info.update_binding)}
    used = {name for info in infos for name in _mentioned(info.algorithm)}
    used |= {binding.value for info in infos for binding in info.update_binding}
    before = _mentioned(original.graph)
    stale = {name for name in used | trained if (name in before) != (name in graph.values)}
    stale |= {name for name, *_ in _reads(original.graph, trained) ^ _reads(model.graph, trained)}
    if stale:
        del model.training_info[:]
        reason = f"The model's training_info is left out, because the steps changed {listed(sorted(stale))}."
        warnings.warn(printable(reason), stacklevel=2)


def nested_nodes(nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """These nodes, and those of their bodies."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for body in (attribute.g, *attribute.graphs):
                yield from nested_nodes(body.node)


def _mentioned(graph: onnx.GraphProto) -> set[str]:
    names = {each.name for each in (*graph.input, *graph.output, *graph.initializer)}
    for node in nested_nodes(graph.node):
        names.update(node.input, node.output)
        if node.op_type == "Gradient":  # It names the values to differentiate in its attributes.
            names.update(text.decode(errors="replace") for each in node.attribute for text in (each.s, *each.strings))
    return names - {""}


def _reads(graph: onnx.GraphProto, names: set[str]) -> set[tuple[str, ...]]:
    nodes = nested_nodes(graph.node)
    return {(name, node.op_type, *node.output) for node in nodes for name in node.input if name in names}
