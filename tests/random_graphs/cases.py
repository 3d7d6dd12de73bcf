"""From a seed to a model, its feeds and the options to load it with."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

from explorer.passes.pipelines import SIMPLIFY
from tests.random_graphs import arithmetic, control, layers, layout, plumbing, transformers
from tests.random_graphs.grower import Grower, Unfit, require
from tests.random_graphs.runtime import Refused, runner

_OPSETS = [7, 8, 9, 10, 11, 12, 13, 13, 14, 15, 17, 18, 19, 20, 20, 21, 21, 22, 23, 24, 25]
_TYPES = ["float32"] * 14 + ["float16"] * 4 + ["float64"] * 2 + ["int64", "int32", "int8", "uint8"]
_LENGTH = 3
"""Most axes have this length, so that a constant along the wrong one still broadcasts."""

_TAME_MOVES = [
    *[layers.surrounded] * 9,
    *[arithmetic.arithmetic] * 4,
    *[layers.recurrent, layers.dense_block, arithmetic.gelu, arithmetic.layer_norm] * 2,
    *[layers.layer, layers.distant_scale, layers.padded, arithmetic.chain, layout.transposed_region] * 2,
    *[layout.reshape, layout.reshapes, layout.no_op, layout.measured, arithmetic.ramp, layers.pool] * 2,
    *(arithmetic.clamps, arithmetic.unary, arithmetic.join, arithmetic.casts),
    *(arithmetic.constant_expression, layers.norm, layout.transpose, layout.transposed_product),
    *(layout.slices, layout.concats, layout.reduction, control.branch, control.branch, control.loop),
    *(plumbing.called, plumbing.min_and_max, plumbing.sequence, plumbing.scattered, plumbing.empty_part),
]
_WILD_MOVES = [
    *[layout.unknown_rank, layout.resized, layout.second_input, arithmetic.cancellation, arithmetic.casts] * 2,
    *(arithmetic.huge_integers, arithmetic.stored_narrow, layers.smallest_integer, control.scan),
    *(layers.masked_layer, layers.half_precision_attention),
    *(plumbing.requantised, plumbing.dropout_of_nothing),
]
_TRANSFORMER_MOVES = [
    *[transformers.attention] * 24,
    *[transformers.rotary, transformers.rms_norm] * 8,
    *[transformers.swish, transformers.projections] * 4,
]
_LOWERED_MOVES = [layers.pool, layers.custom_product, lambda g, x: g.HardSwish(x)] * 10


class Case(NamedTuple):
    """`options` are for `explorer.load`. `exact` names the floats that hold no rounding error, such as a mask."""

    model: onnx.ModelProto
    feeds: list[dict[str, np.ndarray]]
    options: dict
    exact: frozenset[str]


def random_case(seed, *, is_tame=False):
    """The original runs on every feed. Where lengths are open, feeds differ in them, down to 1 and 0."""
    random = np.random.default_rng(seed)
    while True:
        with suppress(Unfit, Refused):  # The runtime checks a whole model more closely than its parts.
            return _case(random, f"random_{seed}", is_tame)


def random_graph(seed):
    """A float32 model with ordinary magnitudes, and one feed for it."""
    case = random_case(seed, is_tame=True)
    return case.model, case.feeds[0]


def _case(random, name, is_tame):
    is_lowering = not is_tame and random.random() < 0.15
    moves = _TAME_MOVES + _WILD_MOVES * (not is_tame) + _LOWERED_MOVES * is_lowering
    opset = int(random.choice(_OPSETS))
    moves += _TRANSFORMER_MOVES * (opset >= 23)
    g = Grower(random, opset, 4, moves, is_tame=is_tame, is_lowering=is_lowering)
    x = _first_input(g)
    last = g.grown(x, random.integers(2, 8))
    require(last is not x)
    outputs = dict.fromkeys([*(each for each in g.visible if each is not x and g.chance(0.08)), last])
    infos = [each.info([None] * each.rank if each.has_one_rank else None) for each in outputs]
    graph = helper.make_graph(g.nodes, name, g.inputs, infos, g.initializers, value_info=g.declared)
    feeds = [{info.name: g.tensors[info.name].arrays[feed] for info in g.inputs} for feed in range(g.feed_count)]
    case = Case(g.model(graph), feeds, {"passes": "lower" if is_lowering else "simplify"}, frozenset(g.exact))
    if not is_tame:
        _vary(g, case, x)
    run = runner(case.model)
    for feed in case.feeds:
        run(feed)
    return case


def _first_input(g):
    fixed = [g.pick([_LENGTH] * 4 + [1, 2, 4, 6]) for _ in range(g.pick([1, 2, 2, 3, 3, 4, 4, 4, 4, 5]))]
    openness = g.pick([0, 0.3, 0.6])
    open_axes = [axis for axis in range(len(fixed)) if g.chance(openness if axis != 1 else openness / 4)]
    shapes = np.array([fixed] * g.feed_count)
    if open_axes:
        shapes[1, open_axes] = g.random.integers(2, 8, len(open_axes))
        shapes[2, open_axes if g.chance(0.5) else g.pick(open_axes)] = 1
        shapes[3, g.pick(open_axes)] = 0 if g.chance(0.6) else 9
    dtype = np.dtype("float32" if g.is_tame else g.pick(_TYPES))
    if dtype.kind == "f":
        arrays = [g.random.normal(0, size, shape) for size, shape in zip([1.5, 4, 1.5, 0.3], shapes, strict=True)]
    else:
        arrays = [g.random.integers(-128, 128, shape) for shape in shapes]
    declared = [g.pick([f"n{axis}", "n", None]) if axis in open_axes else each for axis, each in enumerate(fixed)]
    return g.input([array.astype(dtype) for array in arrays], declared if g.is_tame or g.chance(0.96) else None)


def _vary(g, case, x):
    """Other ways to store and to load the same model."""
    model, feeds, options, _ = case
    if not g.is_lowering and g.chance(0.15):
        options["passes"] = [SIMPLIFY[index].name for index in g.random.permutation(len(SIMPLIFY))[:35]]
    if g.chance(0.15):
        options["opset"] = g.pick([opset for opset in _OPSETS if opset >= g.opset - 2])
    if g.chance(0.03):
        options["fold_limit"] = 0
    if g.chance(0.08):
        options["input_shapes"] = {x.name: x.arrays[0].shape}
        feeds[:] = [feed for feed in feeds if feed[x.name].shape == x.arrays[0].shape]
    weights = [g.tensors[each.name] for each in g.initializers]
    if g.opset <= 8 and g.chance(0.5):
        model.ir_version = 3
        model.graph.input.extend(each.info(each.shape) for each in weights)
    elif (floats := [each for each in weights if each.is_float and each.rank > 1]) and g.chance(0.1):
        default = g.pick(floats)
        model.graph.input.append(default.info(default.shape))
        if g.chance(0.5):
            options["freeze_inputs"] = True
        else:
            feeds[-1][default.name] = -default.arrays[0]
