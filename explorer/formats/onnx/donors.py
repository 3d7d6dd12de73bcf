"""What an ONNX model needs in its header to hold ops that were copied from another."""

import onnx

from explorer.formats.onnx.functions import Functions, key_of
from explorer.formats.onnx.reader import OnnxSource, read_model, standard_domain
from explorer.formats.onnx.references import nested_nodes
from explorer.ir import Graph


def adopt(graph: Graph, donor: Graph) -> Graph:
    """A function that the two define differently gets another name in the donor, and then so do its callers."""
    own = {key_of(each): each for each in graph.source.model.functions}
    theirs: onnx.ModelProto = donor.source.model
    if changed := [each for each in theirs.functions if each != own.get(key_of(each), each)]:
        keys = set(map(key_of, changed))
        for node in nested_nodes([*theirs.graph.node, *(node for each in theirs.functions for node in each.node)]):
            if key_of(node) in keys:
                node.op_type += "_changed"
        for function in changed:
            function.name += "_changed"
        return adopt(graph, read_model(theirs, donor.source.raw_data, donor.name, donor.source.folder))
    header = onnx.ModelProto(
        ir_version=theirs.ir_version, opset_import=theirs.opset_import, functions=[*own.values(), *theirs.functions]
    )
    raw_data = {**graph.source.raw_data, **donor.source.raw_data}
    graph.source = graph.source._replace(raw_data=raw_data, functions=Functions(header), donor=header)
    graph.opsets = {**donor.opsets, **graph.opsets}
    return donor


def write_header(source: OnnxSource, model: onnx.ModelProto) -> None:
    """Add the donor's functions that the model's nodes call, and the domains that those use."""
    assert source.donor
    model.ir_version = max(model.ir_version, source.donor.ir_version)
    defined = set(map(key_of, model.functions))
    needed = [each for key, each in source.functions.reached_from(model.graph.node).items() if key not in defined]
    model.functions.extend(needed)
    domains = {standard_domain(node.domain) for each in needed for node in nested_nodes(each.node)}
    domains -= {standard_domain(entry.domain) for entry in model.opset_import}
    model.opset_import.extend(entry for entry in source.donor.opset_import if standard_domain(entry.domain) in domains)
