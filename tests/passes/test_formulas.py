"""The formula above a tensor gives that tensor."""

import itertools

import numpy as np
import pytest

import explorer
from explorer.targets.converters import CONVERTERS
from explorer.targets.decompositions import DECOMPOSITIONS
from tests.lite_support import Net
from tests.passes.formulas import evaluate, is_in_words
from tests.random_graphs import random_graph
from tests.support import sketched


def checked_formulas(model, passes="simplify", **options):
    formulas = []
    for step in explorer.load(model, passes, **options).run().steps:
        for change in step.changes:
            for diff in (each for each in change.tensors if not is_in_words(each.formula)):
                expected = np.asarray(evaluate(diff, change))
                if expected.size != diff.after.size:
                    expected = np.broadcast_to(expected, diff.after.shape)
                expected = expected.reshape(diff.after.shape).astype(diff.after.dtype)
                tolerance = 2e-3 if diff.after.dtype == np.float16 else 1e-5
                np.testing.assert_allclose(diff.after, expected, tolerance, tolerance, err_msg=diff.formula)
                formulas.append(diff.formula)
    return formulas


def test_the_example_of_every_pass():
    formulas = set()
    for definition in map(explorer.get_pass, [*explorer.catalogue(), *DECOMPOSITIONS, *CONVERTERS]):
        if model := definition.example_model():
            formulas.update(checked_formulas(model, definition, target=definition.example_target()))
    assert len(formulas) >= 20


@pytest.mark.parametrize("options", [{}, {"target": "tflite"}], ids=["simplified", "converted"])
def test_random_graphs(options):
    assert len({each for seed in range(40) for each in checked_formulas(random_graph(seed)[0], **options)}) >= 20


MAPS = {
    "Mul": lambda g, x, c: g.Mul(x, c),
    "Div": lambda g, x, c: g.Div(x, c),
    "Add": lambda g, x, c: g.Add(x, c),
    "Sub": lambda g, x, c: g.Sub(x, c),
    "Sub from": lambda g, x, c: g.Sub(c, x),
}


def mapped(g, kind, x, channels, *pixels):
    if kind == "BatchNorm":
        return g.BatchNormalization(x, *(g.weight(channels, between=(0.5, 2)) for _ in range(4)), epsilon=0.25)
    return MAPS[kind](g, x, g.weight(channels, *pixels, between=(0.5, 2)))


@pytest.mark.parametrize(
    ("layer", "weight", "groups", "before", "after"),
    [
        ("Conv", (6, 4), 1, "i", "o"),
        ("Conv", (6, 2), 2, "2 × ⌊o/3⌋ + i", "o"),
        ("Conv", (2, 2), 2, "2 × o + i", "o"),
        ("Conv", (4, 1), 4, "o", "o"),
        ("Conv", (8, 1), 4, "⌊o/2⌋", "o"),
        ("ConvTranspose", (4, 6), 1, "i", "o"),
        ("ConvTranspose", (4, 3), 2, "i", "3 × ⌊i/2⌋ + o"),
        ("ConvTranspose", (4, 1), 4, "i", "i"),
    ],
)
def test_a_layer_with_groups(layer, weight, groups, before, after):
    outputs = weight[0] if layer == "Conv" else weight[1] * groups

    def formulas(first, last):
        def build(g):
            x = g.input(1, 4, 5, 5)
            x = mapped(g, first, x, 4, 1, 1) if first else x
            y = g.op(layer, x, g.weight(*weight, 2, 2), g.weight(outputs), group=groups)
            return mapped(g, last, y, outputs, 1, 1) if last else y

        return checked_formulas(sketched(build))

    assert formulas("Mul", None)[0].endswith(f"× s[{before}]") and formulas(None, "Mul")[0].endswith(f"× s[{after}]")
    for kind in [*MAPS, "BatchNorm"]:
        assert formulas(None, kind)
        assert formulas(kind, None) or layer == "ConvTranspose"  # A shift cannot enter that one.


@pytest.mark.parametrize("kind", [*MAPS, "BatchNorm"])
@pytest.mark.parametrize("bias", [(3,), (), (2, 3)])
def test_a_gemm_with_gains(kind, bias):
    def build(g):
        y = g.Gemm(mapped(g, kind, g.input(2, 4), 4), g.weight(3, 4), g.weight(*bias), alpha=0.5, beta=3.0, transB=1)
        return mapped(g, kind, y, 3)

    assert len(checked_formulas(sketched(build))) >= 2


@pytest.mark.parametrize("kind", [*MAPS, "BatchNorm"])
def test_a_map_before_a_batch_norm(kind):
    model = sketched(lambda g: mapped(g, "BatchNorm", mapped(g, kind, g.input(2, 3), 3), 3))
    assert len(checked_formulas(model, "fuse_affine_norm")) >= 2


def test_every_run_of_two_and_three_maps():
    formulas = set()
    for kinds in (*itertools.product(MAPS, repeat=2), *itertools.product(MAPS, repeat=3)):

        def build(g, kinds=kinds):
            y = g.input(2, 3)
            for kind in kinds:
                y = mapped(g, kind, y, 3)
            return y

        formulas.update(checked_formulas(sketched(build), ["merge_affine", "merge_scales", "merge_shifts"]))
    assert {"s = a × c", "t = b / c", "t = −a − b", "t = c − (a × b)", "s = −1 / b"} <= formulas


@pytest.mark.parametrize("kind", ["MUL", "ADD"])
@pytest.mark.parametrize(
    ("layer", "subscript"),
    [
        (lambda net, x: net.conv(x, padding="VALID"), "i"),
        (lambda net, x: net.conv(x, inputs=2, padding="VALID"), "2 × ⌊o/3⌋ + i"),
        (lambda net, x: net.depthwise(x, outputs=4, padding="VALID"), "o"),
        (lambda net, x: net.depthwise(x, padding="VALID"), "⌊o/2⌋"),
        (lambda net, x: net.op("FULLY_CONNECTED", x, net.weight(3, 100), net.weight(3)), "i mod 4"),
    ],
)
def test_a_tflite_layer(kind, layer, subscript):
    net = Net()
    layer(net, net.op(kind, net.input(1, 5, 5, 4), net.weight(4)))
    (formula,) = checked_formulas(net.bytes())
    assert formula.endswith(f"[{subscript}]")
