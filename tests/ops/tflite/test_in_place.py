"""LiteRT works in place through reshapes, and no rewrite may expose a tensor to that."""

import numpy as np
import pytest

import explorer
from explorer.ops.tflite import in_place
from tests.lite_support import Net, op_types, plain, rewritten, run, saved, seeded_inputs


def reshaped(n, x, *shape):
    return n.op("RESHAPE", x, n.ints(shape))


def changed_then_reread(n, x, other):
    return n.op("SUB", n.op("ADD", x, n.weight()), other)


def twin_reshapes(n, h):
    changed_then_reread(n, reshaped(n, reshaped(n, h, 3, 4), 1, 3, 4), reshaped(n, h, 3, 4))


def twin_sums(n, h):
    """The merged ADD takes over the memory of its input, so one RESHAPE is enough."""
    shift = n.weight()
    changed_then_reread(n, reshaped(n, n.op("ADD", h, shift), 1, 2, 6), n.op("ADD", h, shift))


def dead_reader(n, h):
    """Only the unused TANH makes LiteRT see that the memory is shared."""
    n.op("TANH", h)
    shared = reshaped(n, h, 3, 4)
    changed_then_reread(n, reshaped(n, shared, 1, 3, 4), shared)


def idle_op_between(n, h):
    shared = reshaped(n, h, 3, 4)
    changed_then_reread(n, n.op("TRANSPOSE", reshaped(n, shared, 1, 3, 4), n.ints([0, 1, 2])), shared)


def lowered_producer(n, h):
    """HARD_SWISH has memory of its own, and the MUL that spells it has not."""
    shared = n.op("HARD_SWISH", h)
    changed_then_reread(n, reshaped(n, shared, 1, 2, 6), shared)


def model(build):
    n = Net()
    build(n, n.op("NEG", n.input(2, 6)))
    return n.bytes()


CASES = [
    (twin_reshapes, ["merge_duplicate_constants", "merge_duplicate_ops"]),
    (twin_sums, "merge_duplicate_ops"),
    (dead_reader, "remove_dead_nodes"),
    (idle_op_between, "remove_no_op"),
    (lowered_producer, "decompose_hard_swish"),
]


@pytest.mark.parametrize(("build", "passes"), CASES)
def test_a_rewrite_that_would_expose_a_tensor_is_declined(build, passes):
    data = model(build)
    rewritten(data, passes)
    rewritten(data, "lower")
    assert any("write over" in verdict.reason for verdict in explorer.load(data, passes).run().declined())


@pytest.mark.parametrize(("build", "passes"), CASES)
def test_verification_sees_the_overwritten_tensor(build, passes, monkeypatch):
    monkeypatch.setattr(in_place, "require_no_overwrite", lambda *_: None)
    data = model(build)
    ex, inputs = explorer.load(data, passes).run(), seeded_inputs(data)
    assert not np.allclose(run(saved(ex), inputs), run(data, inputs), atol=1e-3)
    assert ex.verify().status == "differs"


def test_twins_merge_where_the_other_reader_has_already_run():
    def build(n, h):
        early = n.op("TANH", reshaped(n, h, 3, 4))
        changed_then_reread(n, reshaped(n, reshaped(n, h, 3, 4), 1, 3, 4), early)

    assert op_types(rewritten(model(build), CASES[0][1])).count("RESHAPE") == 2


UNARY = "ABS NEG EXP TANH LOGISTIC RELU RELU6 RELU_N1_TO_1 ELU GELU HARD_SWISH SQUARE FLOOR SIN ZEROS_LIKE LOG_SOFTMAX"
BINARY = "ADD SUB MUL DIV MAXIMUM MINIMUM SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD PRELU ADD_N"


@pytest.mark.parametrize("name", [*UNARY.split(), *BINARY.split(), "SOFTMAX", "DYNAMIC_UPDATE_SLICE"])
def test_we_know_which_ops_litert_runs_in_place(name):
    def build(n, h):
        shared = reshaped(n, h, 3, 4)
        operands = [n.weight(1, 3, 4)] if name in BINARY.split() else []
        if name == "DYNAMIC_UPDATE_SLICE":
            operands = [n.weight(1, 2, 2), n.ints([0, 0, 0])]
        options = {"SOFTMAX": {"beta": 1.0}, "GELU": {"approximate": True}}.get(name, {})
        n.op("SUB", n.op(name, reshaped(n, shared, 1, 3, 4), *operands, **options), shared)

    data = model(build)
    shared, apart = (plain(run(data, seeded_inputs(data), preserves)) for preserves in (False, True))
    assert (shared != apart) == (name in in_place.WRITERS)
