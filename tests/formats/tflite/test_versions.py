"""What a saved file declares about its ops: their versions, the runtime that they need, and redundant options."""

import numpy as np
import pytest

import explorer
from explorer import Pass, op
from explorer.formats.tflite import versions
from explorer.ir import Quantization, ValueType
from explorer.ops.tflite.spelling import OP_TYPES
from tests.lite_support import OP_NAMES, Net, interpreter, packed, parsed, rewritten, saved, schema


def declared(data):
    return {OP_NAMES[code.builtinCode]: code.version for code in parsed(data).operatorCodes}


def transposed_conv(stated=None):
    n = Net()
    y = n.windowed("TRANSPOSE_CONV", n.ints([1, 10, 14, 6]), n.weight(6, 3, 3, 4), n.input(1, 5, 7, 4), stride=2)
    n.op("RELU", n.op("ADD", y, n.weight(6)))
    if stated is not None:
        n.model.metadata = [schema.MetadataT(name="min_runtime_version", buffer=n.buffer(stated.ljust(16, b"\0")))]
    return explorer.load(n.bytes())


def test_an_op_that_gains_a_feature_declares_the_version_for_it():
    ex = transposed_conv()
    assert [declared(saved(ex.goto(position)))["TRANSPOSE_CONV"] for position in range(3)] == [1, 3, 4]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [(b"1.9.0", [b"1.9.0", b"2.3.0", b"2.13.0"]), (b"2.5.0", [b"2.5.0", b"2.5.0", b"2.13.0"]), (b"", [b""] * 3)],
)
def test_the_minimum_runtime_rises_with_the_ops(stated, expected):
    ex = transposed_conv(stated)
    models = [parsed(saved(ex.goto(position))) for position in range(3)]
    found = [model.buffers[model.metadata[0].buffer].data.tobytes() for model in models]
    assert found == [each.ljust(16, b"\0") for each in expected]


def typed(dtype, rank=1, scale=None):
    return ValueType(np.dtype(dtype), (2,) * rank, None, scale and Quantization((scale,), (0,), 0))


@pytest.mark.parametrize(
    ("op_type", "inputs", "output", "attributes", "expected"),
    [
        ("ADD", [typed("int16")] * 2, typed("int16"), {}, 5),
        ("ADD", [typed("int16", scale=0.5)] * 2, typed("int16", scale=0.5), {"pot_scale_int16": True}, 1),
        ("ADD", [typed("int16", scale=0.1)] * 2, typed("int16", scale=0.1), {"pot_scale_int16": False}, 3),
        ("SUB", [typed("int16", scale=0.1)] * 2, typed("int16", scale=0.1), {"pot_scale_int16": False}, 5),
        ("MUL", [typed("int16")] * 2, typed("int16"), {}, 7),
        ("MUL", [typed("int16", scale=0.1)] * 2, typed("int16", scale=0.1), {}, 4),
        ("MUL", [typed("int8", scale=0.1)] * 2, typed("int8", scale=0.1), {}, 2),
        ("MUL", [typed("int8", scale=2.0)] * 2, typed("int8", scale=2.0), {}, 3),
        ("SUB", [typed("float32", 5)] * 2, typed("float32", 5), {}, 1),
        ("SUB", [typed("float32", 5), typed("float32")], typed("float32", 5), {}, 3),
        ("TRANSPOSE", [typed("float16"), typed("int32")], typed("float16"), {}, 9),
        ("TRANSPOSE", [typed("int8", 5), typed("int32")], typed("int8", 5), {}, 4),
        ("CONCATENATION", [typed("float16")] * 2, typed("float16"), {}, 6),
        ("CAST", [typed("int4")], typed("float32"), {}, 6),
        ("CAST", [typed("int4")], typed("int32"), {}, 10),
        ("CAST", [typed("int8")], typed("float64"), {}, 5),
    ],
)
def test_versions_are_the_converters(op_type, inputs, output, attributes, expected):
    assert versions.needed_version(versions.OpSignature(op_type, inputs, [output], attributes)) == expected


def test_litert_has_every_version_that_we_may_declare():
    def lacks(op_type, version):
        n = Net()
        n.op(op_type, n.input(1), version=version)
        try:
            interpreter(packed(n.model))
        except (RuntimeError, ValueError) as error:  # Most of these ops are also refused for their inputs.
            return "version" in str(error)
        return False

    for op_type, needs in [*versions._BY_TYPE.items(), *versions._BY_RANK.items()]:
        assert not lacks(op_type, max(needs.values())), op_type
        assert lacks(op_type, 99), op_type


def test_every_op_that_we_may_declare_has_a_release():
    for op_type in {*OP_TYPES.values(), *versions._BY_TYPE, *versions._BY_RANK, "TRANSPOSE_CONV"}:
        releases = [versions.first_release(op_type, version) for version in range(1, 11)]
        assert releases == sorted(releases) and releases[0] >= (1, 5, 0)


def test_an_op_that_only_reads_another_tensor_keeps_its_version():
    """Older converters declared less than today's, and the runtimes of their day would refuse more."""
    n, kind = Net(), {"dtype": np.uint8, "scale": 0.1}
    n.op("RELU", n.op("RESHAPE", n.input(2, 3, **kind), n.ints([2, 3]), **kind), **kind)
    assert declared(rewritten(n.bytes())) == {"RELU": 1}


def test_a_cast_names_the_type_that_it_now_reads():
    n, types = Net(), schema.TensorType
    wide = n.op("CAST", n.input(3, dtype=np.int8), dtype=np.int32, inDataType=types.INT8, outDataType=types.INT32)
    n.op("CAST", wide, inDataType=types.INT32, outDataType=types.FLOAT32)
    result = rewritten(n.bytes())
    (cast,) = parsed(result).subgraphs[0].operators
    assert (cast.builtinOptions.inDataType, cast.builtinOptions.outDataType) == (types.INT8, types.FLOAT32)
    assert declared(result) == {"CAST": 3}


class SpellsOutTheTarget(Pass):
    pattern = op.Reshape("x", "target")

    def rewrite(self, m, out):
        if -1 not in m.target.array:
            raise explorer.Decline("It is spelled out.")
        return out.update(m.root, m.x, out.constant(np.array(m.root.output.shape, np.int32)))


def test_the_option_of_a_reshape_follows_its_target():
    n = Net()
    n.op("RESHAPE", n.input(2, 6), n.ints([3, -1]), newShape=[3, -1])
    (reshape,) = parsed(rewritten(n.bytes(), SpellsOutTheTarget)).subgraphs[0].operators
    assert reshape.builtinOptions.newShape.tolist() == [3, 4]
