"""Writing a small ONNX model in a few lines."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

from explorer.errors import ModelError, unknown_name
from explorer.formats.names import UniqueNames
from explorer.wording import first_line


class Sketch:
    """A model under construction. Every ONNX op is a method, and each method returns the name of its result.

        g = Sketch()
        y = g.Conv(g.input(1, 3, 8, 8), g.weight(4, 3, 3, 3), pads=[1, 1, 1, 1])
        model = g.model(g.Mul(y, 0.5))

    A number or an array among an op's inputs becomes a constant. Python floats take the sketch's `dtype`, and
    Python integers are int64, as shapes and axes must be.
    """

    def __init__(
        self, name: str = "sketch", *, opset: int = 18, dtype: npt.DTypeLike = "float32", seed: int = 0
    ) -> None:
        self._graph = onnx.GraphProto(name=name)
        self._opset = opset
        self._dtype = np.dtype(dtype)
        self._random = np.random.default_rng(seed)
        self._names = UniqueNames()
        self._domains: set[str] = set()

    def input(self, *shape: int | str, name: str = "x", dtype: npt.DTypeLike | None = None) -> str:
        """A string in `shape` is a length that is known only at run time."""
        name = self._names.claim(name)
        self._graph.input.append(helper.make_tensor_value_info(name, self._type_code(dtype), shape))
        return name

    def constant(self, value: npt.ArrayLike, *, name: str = "c") -> str:
        array = np.asarray(value)
        if array.dtype == np.float64 and not isinstance(value, np.ndarray | np.generic):
            array = array.astype(self._dtype)
        name = self._names.claim(name)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def weight(self, *shape: int, name: str = "w", between: tuple[float, float] | None = None) -> str:
        """Seeded numbers: uniform `between` two bounds, or else normal at the scale of a trained layer."""
        if between:
            values = self._random.uniform(*between, shape)
        else:
            values = self._random.normal(0, max(math.prod(shape[1:]), 4) ** -0.5, shape)
        return self.constant(np.asarray(values).astype(self._dtype), name=name)

    def op(
        self, op_type: str, *inputs: Any, name: str = "", domain: str = "", outputs: int = 1, **attributes: Any
    ) -> Any:
        """Add any op. With several `outputs` the result is a list. `None` leaves an optional input out."""
        name = self._names.claim(name or op_type.lower())
        results = [self._names.claim(f"{name}_out") for _ in range(outputs)]
        given = ("" if each is None else each for each in inputs)
        names = [each if isinstance(each, str) else self.constant(each) for each in given]
        self._graph.node.append(helper.make_node(op_type, names, results, name, domain=domain or None, **attributes))
        self._domains.add(domain)
        return results[0] if outputs == 1 else results

    def body(self, build: Callable[..., str | Sequence[str]], *inputs: tuple[npt.DTypeLike, Sequence[int]]) -> Any:
        """A subgraph for If, Loop or Scan. `build` gets a name for each `(dtype, shape)` and returns the outputs."""
        outer, self._graph = self._graph, onnx.GraphProto(name=self._names.claim("body"))
        try:
            results = build(*(self.input(*shape, name="carried", dtype=dtype) for dtype, shape in inputs))
            names = [results] if isinstance(results, str) else results
            self._graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
            return self._graph
        finally:
            self._graph = outer

    def declare(self, name: str, *shape: int | str, dtype: npt.DTypeLike | None = None) -> str:
        """State the type of a value that cannot be inferred, such as the result of a custom op."""
        self._graph.value_info.append(helper.make_tensor_value_info(name, self._type_code(dtype), shape))
        return name

    def model(self, *outputs: str) -> onnx.ModelProto:
        """The finished model, with the types and shapes of its outputs inferred."""
        opsets = [helper.make_opsetid("", self._opset)]
        ir_version = max(helper.find_min_ir_version_for(opsets, ignore_unknown=True), 4)
        opsets += [helper.make_opsetid(domain, 1) for domain in sorted(self._domains - {""})]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=ir_version)
        try:
            inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True, data_prop=True).graph
        except onnx.shape_inference.InferenceError as error:
            raise ModelError(f"The sketch is not a valid model: {first_line(error)}") from None
        types = {t.name: helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in inferred.initializer}
        types |= {info.name: info for info in (*inferred.value_info, *inferred.input)}
        for name in outputs:
            if name not in types:
                raise ModelError(f"The type of output {name!r} cannot be inferred. State it with `declare`.")
            model.graph.output.append(types[name])
        del model.graph.node[:]
        model.graph.node.extend(inferred.node)  # These carry the output types of bodies.
        return model

    def _type_code(self, dtype: npt.DTypeLike | None) -> int:
        return helper.np_dtype_to_tensor_dtype(self._dtype if dtype is None else np.dtype(dtype))

    def __getattr__(self, op_type: str) -> Callable[..., Any]:
        if not op_type[0].isupper():
            raise AttributeError(f"Sketch has no method {op_type!r}")
        if not onnx.defs.has(op_type):
            raise unknown_name("ONNX op", op_type, {schema.name for schema in onnx.defs.get_all_schemas()})
        return partial(self.op, op_type)
