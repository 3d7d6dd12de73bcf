"""What a file tells of the module of the source model that an op came from."""

import re
from typing import NamedTuple

import onnx

from explorer.ir import Node

_PARAMETER = re.compile(r"(.+)\.(weight|bias|running_mean|running_var)")
_NO_MODULE = "_empty_nn_module_stack"


class Module(NamedTuple):
    """A call is a function of the framework that the exporter spelled out, and no module of the user's."""

    name: str
    class_name: str = ""
    is_call: bool = False


def modules_of(node: Node) -> tuple[Module, ...] | None:
    """Outermost first, from the exporter's metadata or else from a name that is a path. None if neither says."""
    metadata = node.source.metadata_props if isinstance(node.source, onnx.NodeProto) else ()
    if namespace := next((each.value for each in metadata if each.key == "namespace"), None):
        return _from_namespace(str(namespace))
    paths = (_from_path(name) for name in (node.name, *(value.name for value in node.outputs[:1])))
    return next((path for path in paths if path is not None), None)


def modules_of_weights(node: Node) -> tuple[Module, ...] | None:
    """Parameters often keep names such as `layer1.0.conv.weight` where ops have lost theirs."""
    for name in (value.name for value in node.inputs if value.is_constant):
        if parameter := _PARAMETER.fullmatch(name):
            return _numbered([Module(each) for each in parameter[1].split(".")])
        if path := _from_path(name):
            return path
    return None


def _from_path(name: str) -> tuple[Module, ...] | None:
    """TensorFlow joins the names of fused ops with semicolons."""
    *folders, _ = name.partition(";")[0].split("/")
    return tuple(Module(each) for each in folders if each) if folders else None


def _from_namespace(namespace: str) -> tuple[Module, ...]:
    """PyTorch writes `: Net/blocks: nn.Sequential/blocks.0: Block/conv2d_1: aten.conv2d.default`."""
    *entries, (call, _, function) = (each.partition(": ") for each in namespace.split("/"))
    modules, outer = [], ""
    for name, _, qualified_class in entries:
        if name and not name.startswith(_NO_MODULE):
            modules.append(Module(name.removeprefix(f"{outer}."), qualified_class.rpartition(".")[2]))
            outer = name
    calls = [Module(call, function.removesuffix(".default"), is_call=True)] if call else []
    return (*_numbered(modules), *calls)


def _numbered(modules: list[Module]) -> tuple[Module, ...]:
    """A member of a list is called `blocks.3`, and not `3`."""
    named: list[Module] = []
    for each in modules:
        named.append(each._replace(name=f"{named[-1].name}.{each.name}") if named and each.name.isdigit() else each)
    return tuple(named)
