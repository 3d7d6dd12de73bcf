"""What a pass may ask about an op without knowing the model's format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.errors import Decline
from explorer.ir import ABSENT, Graph, Node, Patch, Tensor, Value, ValueType
from explorer.ops import families
from explorer.ops.axes import Permuted
from explorer.ops.permutations import Permutation
from explorer.ops.runtime import Runtime, StandaloneRuntime
from explorer.ops.windows import Padding

if TYPE_CHECKING:
    from explorer.ops.builder import Builder
    from explorer.ops.layer import Layer


class Dialect(ABC):
    """The facts of one format, for one graph. A method that cannot answer raises `Decline` and says why."""

    fuses_activations = False
    """Whether ops carry activations, and values their quantisation. The engine then checks both for every pass."""

    sources_hold_names = False
    """Whether a node's message in the file names it, so that a copy under another name cannot share that message."""

    reshape_copies_lengths = False
    """Whether a 0 in a Reshape's target stands for the input's length at that axis."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def at(self, root: Node) -> Dialect:
        """The dialect in which to rewrite an op. Only a graph that is being converted has more than one."""
        return self

    def require_one_format(self, nodes: Sequence[Node]) -> None:  # noqa: B027
        """Decline if only some of these ops are converted."""

    @property
    @abstractmethod
    def runtime(self) -> type[Runtime]: ...

    @abstractmethod
    def standalone_runtime(self) -> type[StandaloneRuntime]:
        """The one runtime that can run the whole graph from a file."""

    @abstractmethod
    def infer(self, node: Node) -> Sequence[ValueType]:
        """The type of each output. It never fails: what cannot be worked out is unknown."""

    def revise_body_inputs(self, node: Node) -> bool:
        """Drop what a node's bodies assume of their inputs without grounds, and say whether there was any."""
        return False

    @abstractmethod
    def evaluate(self, node: Node, inputs: Sequence[np.ndarray | None]) -> list[np.ndarray | None]:
        """The results of a node, fused activation included. Inputs and outputs that are left out are None."""

    @abstractmethod
    def require_known(self, node: Node) -> None:
        """Decline unless we know exactly what this op does."""

    @abstractmethod
    def require_op(self, kind: str, dtype: np.dtype | None = None) -> None:
        """Decline unless `emit` can write this op into the model."""

    @abstractmethod
    def emit(
        self, out: Builder, kind: str, inputs: list[Value], attributes: dict[str, Any], name: str, outputs: int = 1
    ) -> Value:
        """Spell an op for this format and version, and return its first result.

        Beyond ONNX's ops there are `Relu6`, `BatchMatMul` and a vendor's `domain.Name`.
        """

    @abstractmethod
    def layer(self, node: Node) -> Layer:
        """The weights and axes of a node in `families.LINEAR` or `families.NORMS`."""

    @abstractmethod
    def permutation(self, transpose: Node) -> tuple[int, ...]: ...

    @abstractmethod
    def permuted(self, node: Node, order: Permutation) -> Permuted:
        """What changes in an op of `families.ALONG_AXES` if its data is transposed by `order`."""

    @abstractmethod
    def clip_range(self, clip: Node) -> tuple[float, float]: ...

    @abstractmethod
    def padding(self, pad: Node) -> Padding: ...

    @abstractmethod
    def spatial_axes(self, rank: int) -> range:
        """The axes that the windows of convolutions and pools slide along."""

    @abstractmethod
    def padded_attributes(self, node: Node, data: Value, padding: Padding) -> Mapping[str, Any]:
        """The attributes with which a convolution or pool pads `data` itself, besides what it pads now."""

    @abstractmethod
    def adjoint_flags(self, custom_batch_matmul: Node) -> tuple[bool, bool]: ...

    @abstractmethod
    def is_pure(self, node: Node) -> bool:
        """Whether a node is known to do nothing but give its outputs, so that it can go when nobody reads them."""

    def require_runnable(self, patch: Patch) -> None:  # noqa: B027
        """Decline a patch that is right in itself, if the format's runtimes would get the model wrong afterwards."""

    def is_call(self, node: Node) -> bool:
        """Whether a node calls one of the model's own functions."""
        return False

    def require_inlinable(self, call: Node) -> None:
        raise Decline(f"{call} calls no function of the model.", blame=call)

    def expand_call(self, out: Builder, call: Node) -> list[Value | None]:
        """Add the ops that an inlinable call stands for, and return a value for each of its results."""
        raise Decline(f"{call} calls no function of the model.", blame=call)

    def function_calls(self, node: Node) -> set[str] | None:
        """The kinds of standard op behind a call of one of the model's own functions. None for any other node."""
        return None

    def attribute(self, node: Node, name: str) -> object:
        """An attribute's setting, which may be its default. None if it has neither."""
        return node.attributes.get(name)

    def settings(self, node: Node) -> Mapping[str, Any]:
        """The attributes that set an op apart from one that has none."""
        return node.attributes

    def declared_form(self, value: Value) -> Hashable:
        """What the file says of a result that its op's inputs and attributes do not decide."""
        return value is ABSENT

    def adopt(self, donor: Graph) -> Graph:
        """Make ready for copies of another model's ops. Gives that model, with names that clash put right."""
        return donor

    def adopted_source(self, node: Node, donor: Graph) -> Any:
        """The source for a copy of a node of `donor`."""
        return node.source

    def conversion(self, source: ValueType, target: ValueType) -> tuple[str, str, Mapping[str, Any]]:
        """The op type, kind and attributes of the op that stores the same real numbers in another way."""
        raise Decline(f"No op converts {source} to {target}.")

    def is_random(self, node: Node) -> bool:
        inner = (each for body in node.bodies for each in body.nodes)
        return node.kind in families.RANDOM or (bool(node.bodies) and any(map(self.is_random, inner)))

    def activation(self, node: Node) -> str | None:
        """The name of the activation fused into a node."""
        return None

    def activate(self, out: Builder, value: Value, activation: str) -> Value:
        """Apply what `activation` returned to the result of a rewrite, fusing it where that is possible."""
        return value

    def stored_dtype(self, like: Value) -> np.dtype:
        """The type in which the file keeps a constant that replaces or joins `like`."""
        assert like.dtype is not None
        return like.dtype

    def store(self, out: Builder, tensor: Tensor, name: str, like: Value | None) -> Value:
        """Add a constant of `stored_dtype(like)`, and return a value of the type of `like`."""
        return out.draft.literal(tensor, name)

    def store_result(self, out: Builder, tensor: Tensor, name: str, node: Node) -> Value:
        """Add the folded result of `node`, in as narrow a form as its inputs have if that loses nothing."""
        return out.draft.literal(tensor, name)
