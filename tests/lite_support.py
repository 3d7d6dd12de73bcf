"""Building and judging TFLite models with the generated schema and LiteRT alone, without any code of ours."""

import tempfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

import explorer
from tests.support import assert_close

OP_NAMES = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
_OPTIONS = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), "Pool2D"),
    **dict.fromkeys(("MEAN", "SUM"), "Reducer"),
    "BATCH_MATMUL": "BatchMatMul",
}


class Net:
    """A model under construction. A value is the index of its tensor in the present subgraph."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.model = schema.ModelT(version=3, buffers=[schema.BufferT()], operatorCodes=[], subgraphs=[])
        self.subgraph("main")

    def subgraph(self, name):
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[], outputs=[], name=name)
        self.model.subgraphs.append(self.graph)

    def tensor(self, stem, shape=(), dtype=np.float32, scale=None, zero_point=0):
        """A length of -1 is open."""
        kind = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        tensor = schema.TensorT(name=f"{stem}{len(self.graph.tensors)}", shape=[abs(n) for n in shape], type=kind)
        tensor.shapeSignature = list(shape) if -1 in shape else None
        if scale is not None:
            scales = np.atleast_1d(scale).tolist()
            tensor.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[zero_point] * len(scales))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *shape, **kind):
        self.graph.inputs.append(self.tensor("x", shape, **kind))
        return self.graph.inputs[-1]

    def buffer(self, data):
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def constant(self, numbers, dtype=np.float32, **quantization):
        array = np.asarray(numbers).astype(dtype)
        index = self.tensor("c", array.shape, dtype, **quantization)
        self.graph.tensors[index].buffer = self.buffer(array.tobytes())
        return self.op("DEQUANTIZE", index, shape=array.shape, version=3) if dtype == np.float16 else index

    def ints(self, numbers):
        return self.constant(numbers, np.int32)

    def weight(self, *shape, dtype=np.float32):
        return self.constant(self.random.uniform(0.3, 1.5, shape) * self.random.choice([-1, 1], shape), dtype)

    def op(self, name, *inputs, shape=(), dtype=np.float32, scale=None, zero_point=0, version=1, act=None, **options):
        """Options have the generated names. The result becomes the subgraph's output. An unknown op is custom."""
        number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code = schema.OperatorCodeT(builtinCode=number, deprecatedBuiltinCode=min(number, 127), version=version)
        result = self.tensor(name.lower(), shape, dtype, scale, zero_point)
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes), inputs=list(inputs), outputs=[result])
        if act:
            options["fusedActivationFunction"] = getattr(schema.ActivationFunctionType, act)
        if number == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = name, np.frombuffer(flexbuffers.Dumps(options), np.uint8)
        elif options or name in ("ADD", "SUB", "MUL", "DIV", "FULLY_CONNECTED"):
            table = _OPTIONS.get(name, name.title().replace("_", "")) + "Options"
            operator.builtinOptions = getattr(schema, f"{table}T")(**options)
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        self.graph.outputs = [result]
        return result

    def windowed(self, name, *inputs, stride=1, padding="SAME", **more):
        return self.op(name, *inputs, strideH=stride, strideW=stride, padding=getattr(schema.Padding, padding), **more)

    def conv(self, x, inputs=4, outputs=6, size=3, dtype=np.float32, **more):
        weight, bias = self.weight(outputs, size, size, inputs, dtype=dtype), self.weight(outputs, dtype=dtype)
        return self.windowed("CONV_2D", x, weight, bias, **more)

    def depthwise(self, x, inputs=4, outputs=8, size=3, dtype=np.float32, **more):
        weight, bias = self.weight(1, size, size, outputs, dtype=dtype), self.weight(outputs, dtype=dtype)
        return self.windowed("DEPTHWISE_CONV_2D", x, weight, bias, depthMultiplier=outputs // inputs, **more)

    def pool(self, name, x, size=3, **more):
        return self.windowed(name, x, filterHeight=size, filterWidth=size, **more)

    def pad(self, x, before, after, **more):
        return self.op("PAD", x, self.ints([[0, 0], [before, after], [before, after], [0, 0]]), **more)

    def bytes(self, *outputs):
        """With the shapes of the results as LiteRT has them, if the model is one that it takes and none is open."""
        self.graph.outputs = list(outputs) or self.graph.outputs
        main = self.model.subgraphs[0]
        if not any(tensor.shapeSignature for tensor in main.tensors):
            try:
                details = interpreter(packed(self.model)).get_tensor_details()
            except (RuntimeError, ValueError):
                details = []
            for detail in (each for each in details if each["index"] < len(main.tensors)):
                main.tensors[detail["index"]].shape = detail["shape"].tolist()
        return packed(self.model)


def packed(model, identifier=b"TFL3"):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=identifier)
    return bytes(builder.Output())


def parsed(data):
    return schema.ModelT.InitFromPackedBuf(data, 0)


def plain(table):
    """A parsed model as dicts and lists, for comparing."""
    if isinstance(table, np.ndarray):
        return table.tobytes()
    if isinstance(table, list):
        return [plain(each) for each in table]
    return {name: plain(each) for name, each in vars(table).items()} if hasattr(table, "__dict__") else table


def interpreter(data, inputs=(), preserves=False):
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    loaded = Interpreter(
        model_content=data, experimental_op_resolver_type=kernels, experimental_preserve_all_tensors=preserves
    )
    for detail, array in zip(loaded.get_input_details(), inputs, strict=False):
        loaded.resize_tensor_input(detail["index"], np.array(array.shape, np.int32))
    loaded.allocate_tensors()
    return loaded


def run(data, inputs, preserves=False):
    """As users run it, unless every tensor is to keep memory of its own."""
    loaded = interpreter(data, inputs, preserves)
    for detail, array in zip(loaded.get_input_details(), inputs, strict=True):
        loaded.set_tensor(detail["index"], array)
    loaded.invoke()
    return [np.asarray(loaded.get_tensor(detail["index"])) for detail in loaded.get_output_details()]


def dtype_of(tensor):
    return np.dtype(next(name for name, number in vars(schema.TensorType).items() if number == tensor.type).lower())


def seeded_inputs(data, open_length=5, shape=None):
    random, main, arrays = np.random.default_rng(0), parsed(data).subgraphs[0], []
    for tensor in (main.tensors[index] for index in main.inputs):
        lengths = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
        size, dtype = [open_length if n < 0 else n for n in lengths] if shape is None else shape, dtype_of(tensor)
        numbers = random.normal(0, 2, size) if dtype.kind == "f" else random.integers(-100, 100, size)
        arrays.append(np.asarray(numbers > 0 if dtype.kind == "b" else numbers).astype(dtype))
    return arrays


def saved(ex):
    with tempfile.TemporaryDirectory() as folder:
        return ex.save(Path(folder) / "model").read_bytes()


def op_types(data, subgraph=0):
    model = parsed(data)
    codes = [OP_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)] for code in model.operatorCodes or ()]
    return [codes[operator.opcodeIndex] for operator in model.subgraphs[subgraph].operators or ()]


def rewritten(data, passes="simplify", tolerance=None, **options):
    """The saved result of a run, once LiteRT has found it equal to the original."""
    result, inputs = saved(explorer.load(data, passes, **options).run()), seeded_inputs(data)
    assert_close(run(result, inputs), run(data, inputs), tolerance)
    return result


def as_circle(data):
    """The two schemas agree on every table that these models use. Circle's tools fill only the old opcode field."""
    model = parsed(data)
    model.version = 0
    for code in model.operatorCodes:
        code.builtinCode = 0 if code.builtinCode < 127 else code.builtinCode
    return packed(model, b"CIR0")
