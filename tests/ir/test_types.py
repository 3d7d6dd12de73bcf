import ml_dtypes
import numpy as np
import pytest

from explorer.ir import UNKNOWN, ValueType, is_float

FLOAT = np.dtype("float32")


@pytest.mark.parametrize(("shape", "static"), [((2, 0), (2, 0)), ((), ()), ((2, "n?"), None), (None, None)])
def test_a_shape_is_static_if_every_length_is_known(shape, static):
    assert ValueType(FLOAT, shape).static_shape == static


def test_open_lengths_that_share_a_label_are_not_equal():
    declared = ValueType(FLOAT, ("n?", "n?", 3))
    one, other = declared.with_symbols(1), declared.with_symbols(2)
    assert len({*one.shape[:2], *other.shape[:2]}) == 4
    assert (one.with_symbols(3), str(one)) == (one, "float32[n, n, 3]")


@pytest.mark.parametrize(
    ("other", "contradicts"),
    [
        (UNKNOWN, False),
        (ValueType(FLOAT), False),
        (ValueType(FLOAT, ("m?", 7)), False),
        (ValueType(FLOAT, (3, 7)), True),
        (ValueType(FLOAT, (2,)), True),
        (ValueType(np.dtype("int32")), True),
    ],
)
def test_only_what_is_known_on_both_sides_contradicts(other, contradicts):
    own = ValueType(FLOAT, (2, "n?"))
    assert own.contradicts(other) == other.contradicts(own) == contradicts


def test_types_as_text():
    types = (UNKNOWN, ValueType(np.dtype(object), ()), ValueType(FLOAT, ("?", 3)))
    assert list(map(str, types)) == ["?", "string[]", "float32[?, 3]"]


def test_floats_are_the_types_that_arithmetic_is_done_in():
    kinds = (np.float16, ml_dtypes.bfloat16, np.float64, ml_dtypes.float8_e4m3fn, np.int32)
    assert [is_float(np.dtype(each)) for each in kinds] == [True, True, True, False, False]
