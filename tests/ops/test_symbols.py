"""Arithmetic on open lengths agrees with that on integers, and has one spelling for each result."""

import copy
import itertools
import math
import operator
import pickle
import random
import re

import numpy as np
import onnxruntime
import pytest

import explorer
from explorer.ir.types import ANY_LENGTH, dim_text
from explorer.ops.emptiness import maybe_zero
from explorer.ops.shapes import remaining_length
from explorer.ops.symbols import difference, product_of, quotient, sum_of, terms
from tests.ops.test_shape_inference import parsed
from tests.shape_sweep.sweep import inferred

A, B, C = SYMBOLS = "past?1.0", "?2.1", "(odd+label*?)?10.0"
ON_INTEGERS = {sum_of: operator.add, product_of: operator.mul, difference: operator.sub, quotient: operator.floordiv}


def evaluated(dim, lengths):
    return sum(count * math.prod(lengths[symbol] for symbol in term) for term, count in terms(dim).items())


def drawn(draw):
    """A sum of a few small products."""
    products = (product_of(*draw.choices([*SYMBOLS, 1, 2, 3], k=draw.randint(1, 2))) for _ in range(draw.randint(1, 3)))
    return sum_of(*products)


@pytest.mark.parametrize("compute", ON_INTEGERS)
def test_a_known_result_is_that_of_the_integers(compute):
    draw, known = random.Random(0), 0
    for _ in range(1500):
        a, b = drawn(draw), draw.choice([drawn(draw), drawn(draw), -2, 0, 1, 2])
        if (result := compute(a, b)) == ANY_LENGTH:
            continue
        known += 1
        for _ in range(4):
            lengths = {symbol: draw.choice([0, 1, 2, 7, 30]) for symbol in SYMBOLS}
            x, y = evaluated(a, lengths), evaluated(b, lengths)
            if compute is not quotient or y:
                assert evaluated(result, lengths) == ON_INTEGERS[compute](x, y), (a, b)
                assert compute is not quotient or x % y == 0
                assert isinstance(result, int) or evaluated(result, lengths) >= 0
    assert known > 200


def test_equal_lengths_have_equal_text_and_no_others_do():
    draw, by_text = random.Random(1), {}
    for _ in range(500):
        a, b, c = drawn(draw), drawn(draw), drawn(draw)
        assert difference(sum_of(a, b), b) == a
        assert quotient(product_of(a, b), b) == a
        assert sum_of(a, b, c) == sum_of(c, sum_of(b, a))
        assert product_of(a, sum_of(b, c)) == sum_of(product_of(c, a), product_of(a, b)) != ANY_LENGTH
        assert by_text.setdefault(a, terms(a)) == terms(a)


def test_what_may_be_negative_or_inexact_is_unknown():
    unknown = [difference(A, 1), difference(A, B), product_of(A, -1), quotient(sum_of(A, 1), 2), quotient(A, B)]
    unknown += [quotient(A, 0), difference(ANY_LENGTH, ANY_LENGTH), quotient(ANY_LENGTH, ANY_LENGTH)]
    unknown += [remaining_length((ANY_LENGTH, 4), (ANY_LENGTH,)), remaining_length((0, 4), (0,))]
    assert set(unknown) == {ANY_LENGTH}


def test_a_length_stays_small():
    many = [f"?{serial}.0" for serial in range(40)]
    assert sum_of(*many) == product_of(*[A] * 40) == product_of(A, 2**40) == ANY_LENGTH
    assert product_of(*[sum_of(A, B, C, 1)] * 4) == ANY_LENGTH


def test_a_polynomial_is_a_string_that_survives_copying():
    length = sum_of(product_of(A, 4), C)
    assert isinstance(length, str) and dim_text(length) == "?" and {str(length): 1}[length]
    assert terms(copy.deepcopy(length)) == terms(pickle.loads(pickle.dumps(length))) == {(A,): 4, (C,): 1}


def test_a_length_that_holds_a_number_is_never_zero():
    node = inferred(parsed("(float[N] x) => (float[] y) { y = Relu(x) }")).outputs[0].producer
    assert maybe_zero([sum_of(A, 1), sum_of(A, B), 3], node) == [sum_of(A, B)]


CACHE = """(float[P,4] past, float[S,4] new) => (float[] y)
    <int64[1] zero = {0}, int64[1] four = {4}, int64[1] far = {9223372036854775807}, int64[1] back = {-1},
     int64[4] pads = {1,0,1,0}, int64[2] twice = {2,1}>
    { all = Concat<axis=0>(past, new) p = Shape<end=1>(past) s = Shape<end=1>(new) n = Shape<end=1>(all) %s }"""


@pytest.mark.parametrize(
    ("nodes", "like"),
    [
        ("d = Sub(n, s) y = ConstantOfShape(d)", "past"),
        ("m = Mul(n, four) d = Div(m, four) y = ConstantOfShape(d)", "all"),
        ("m = Mul(n, s) d = Div(m, n) y = ConstantOfShape(d)", "new"),
        ("y = Slice(all, p, far, zero)", "new"),
        ("y = Slice(all, p, n, zero)", "new"),
        ("y = Slice(all, zero, p, zero)", "past"),
        ("t = Transpose(all) u = Transpose(t) y = Slice(u, s, far, zero)", "past"),
        ("w = Pad(new, pads) v = Slice(w, zero, back, zero) y = Slice(v, zero, back, zero)", "new"),
        ("t = Tile(new, twice) y = Slice(t, s, far, zero)", "new"),
    ],
)
def test_a_decoder_gets_its_lengths_back(nodes, like):
    model = parsed(CACHE % nodes)
    graph = inferred(model)
    [source] = (value for node in graph.nodes for value in node.outputs if value.name == like)
    assert graph.outputs[0].shape[0] == source.shape[0]
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for past, new in itertools.product((0, 1, 5), (1, 3)):
        [y] = session.run(None, {"past": np.ones((past, 4), np.float32), "new": np.ones((new, 4), np.float32)})
        assert len(y) == {"past": past, "new": new, "all": past + new}[like]


@pytest.mark.parametrize("nodes", ["y = Slice(past, s, far, zero)", "y = Slice(all, back, far, zero)"])
def test_a_slice_that_may_be_clamped_has_a_length_of_its_own(nodes):
    graph = inferred(parsed(CACHE % nodes))
    assert re.fullmatch(rf"\?{graph.outputs[0].serial}\.0", graph.outputs[0].shape[0])


def test_a_step_that_rests_on_the_algebra_is_verified():
    ex = explorer.load(parsed(CACHE % "m = Mul(n, four) d = Div(m, n) y = ConstantOfShape(d)")).run()
    assert "Div" not in {node.kind for node in ex.nodes}
    assert ex.verify().ok
