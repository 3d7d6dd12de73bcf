"""Small TFLite models that several tests share."""

import io
import zipfile

import numpy as np

from tests.lite_support import Net, packed, schema

LABELS = b"cat\ndog\n"


def with_everything():
    """A Mul that can be fused, among signatures, metadata, sparsity, a variable, a custom op and an appended zip."""
    n = Net()
    x = n.input(1, 5, 7, 4)
    y = n.op("MUL", n.conv(x, shape=(1, 5, 7, 6)), n.weight(6), shape=(1, 5, 7, 6))

    n.subgraph("second")
    sparse = n.constant([1.0, 2.0])
    levels = [schema.DimensionMetadataT(denseSize=2), schema.DimensionMetadataT(format=1)]
    levels[1].arraySegmentsType = levels[1].arrayIndicesType = schema.SparseIndexVector.Int32Vector
    levels[1].arraySegments, levels[1].arrayIndices = (schema.Int32VectorT(each) for each in ([0, 1, 2], [0, 1]))
    n.graph.tensors[sparse].shape = [2, 2]
    n.graph.tensors[sparse].sparsity = schema.SparsityParametersT(traversalOrder=[0, 1], dimMetadata=levels)
    state = n.tensor("state", (2, 2))
    n.graph.tensors[state].isVariable = True
    total = n.op("ADD", n.op("DENSIFY", sparse, shape=(2, 2)), state, shape=(2, 2))
    scores = n.constant([[1, 2], [3, 4]], np.int8, scale=[0.5, 0.25])
    n.op("MUL", total, n.op("DEQUANTIZE", scores, shape=(2, 2), version=5), shape=(2, 2))

    n.subgraph("third")
    n.op("Mystery", n.input(3), shape=(3,), level=3, words=["a", "b"])

    entries = [[schema.TensorMapT(name=name, tensorIndex=index)] for name, index in (("image", x), ("features", y))]
    n.model.signatureDefs = [schema.SignatureDefT(*entries, signatureKey="serve", subgraphIndex=0)]
    n.model.metadata = [schema.MetadataT(name="min_runtime_version", buffer=n.buffer(b"1.5.0"))]
    n.model.description = "Everything at once"
    file = io.BytesIO(packed(n.model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo("labels.txt"), LABELS)
    return file.getvalue()


def with_loop(product="BatchMatMulV2", turns=3):
    """`y = yᵀ @ w × a × b`, that many times over."""
    n = Net()
    count, y = n.ints(0), n.input(3, 3)
    n.op("WHILE", count, y, dtype=np.int32, condSubgraphIndex=1, bodySubgraphIndex=2)
    n.graph.outputs = [n.tensor("result", (3, 3))]
    n.graph.operators[0].outputs += n.graph.outputs

    n.subgraph("condition")
    count, y = n.input(dtype=np.int32), n.input(3, 3)
    n.op("NOT_EQUAL", count, n.ints(turns), dtype=bool)

    n.subgraph("body")
    count, y = n.input(dtype=np.int32), n.input(3, 3)
    flags = {"adjX": True} if product == "BATCH_MATMUL" else {"adj_x": True, "adj_y": False}
    y = n.op(product, y, n.weight(3, 3), shape=(3, 3), **flags)
    y = n.op("MUL", n.op("MUL", y, n.weight(3), shape=(3, 3)), n.weight(), shape=(3, 3))
    n.graph.outputs = [n.op("ADD", count, n.ints(1), dtype=np.int32), y]
    return packed(n.model)


def quantised(relu_scale=0.5):
    """PAD, CONV_2D, MUL and RELU in int8."""
    n = Net()
    source = {"dtype": np.int8, "scale": 0.05, "zero_point": -7}
    x = n.pad(n.input(1, 5, 7, 4, **source), 1, 1, **source)
    scales = np.linspace(0.01, 0.02, 6, dtype=np.float32)
    weight = n.constant(n.random.integers(-127, 127, (6, 3, 3, 4)), np.int8, scale=scales)
    bias = n.constant(n.random.integers(-500, 500, 6), np.int32, scale=scales * np.float32(0.05))
    y = n.windowed("CONV_2D", x, weight, bias, padding="VALID", dtype=np.int8, scale=0.4, version=3)
    factor = n.constant([10, 20, 30, 40, 50, 60], np.int8, scale=0.02)
    y = n.op("MUL", y, factor, dtype=np.int8, scale=0.5, zero_point=3, version=2)
    n.op("RELU", y, dtype=np.int8, scale=relu_scale, zero_point=3, version=2)
    return n.bytes()


def flattening(batch=-1):
    """How Keras flattens: the batch is read off the input, and packed into the target of a RESHAPE."""
    n = Net()
    x = n.input(batch, 2, 3)
    lengths = n.op("SHAPE", x, shape=(3,), dtype=np.int32, outType=schema.TensorType.INT32)
    first = n.op("STRIDED_SLICE", lengths, n.ints([0]), n.ints([1]), n.ints([1]), dtype=np.int32, shrinkAxisMask=1)
    target = n.op("PACK", first, n.ints(6), shape=(2,), dtype=np.int32, valuesCount=2)
    n.op("RESHAPE", x, target, shape=(batch, 6))
    return packed(n.model)
