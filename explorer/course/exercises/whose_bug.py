"""Keep a tool's right steps, and leave out its wrong ones."""

from collections.abc import Callable, Collection

import numpy as np
import onnx

from explorer.api import Explorer
from explorer.course.exercises.feedback import Feedback, is_blank, right, unsolved, wrong
from explorer.errors import ExplorerError
from explorer.rewrite import Sketch
from explorer.wording import counted

_LAYERS = 3
_SIZE = 4
"""The number of channels and of columns, so that a scale fits either."""
_MISTAKES = ((1,), (0, 2), ())
"""For each trial, the layers whose scale runs along the columns, and so cannot be fused."""


def check(repair: Callable[[onnx.ModelProto, onnx.ModelProto], object]) -> Feedback:
    for mistakes in _MISTAKES:
        before, after = _network(mistakes, is_fused=False), _network(mistakes, is_fused=True)
        try:
            answer = repair(before, after)
        except ExplorerError as error:
            advice = " With no wrong step up to the cursor, verify().step is None." if "NoneType" in str(error) else ""
            return wrong(f"With {counted(len(mistakes), 'wrong step')}: {error}{advice}")
        if is_blank(answer):
            return unsolved("Compare the two models, skip what verify blames, and return the explorer.")
        if not isinstance(answer, Explorer):
            return wrong(f"Return the explorer itself, not {type(answer).__name__}.")
        if fault := _fault(answer, len(mistakes)):
            return wrong(f"With {counted(len(mistakes), 'wrong step')} among {_LAYERS}: {fault}")
    return right("With one mistake, two or none, your model gives the right answers and keeps every right fusion.")


def _fault(ex: Explorer, mistakes: int) -> str:
    if not ex.timeline.counterpart:
        return "this explorer runs our own passes. Start from explorer.compare(before, after), to keep the tool's work."
    if [node.name for node in ex.nodes if node.kind == "Conv"] != [f"conv{layer}" for layer in range(_LAYERS)]:
        return "this is another model. Compare the two that repair is given."
    with ex.timeline.visiting(None) as first:
        if not first.by_kind.get("Mul"):
            return "the steps lead the wrong way. It is compare(before, after)."
    if ex.position < ex.run().position:
        return "the cursor is not at the end. It starts at 0 and a skip moves it back, so run each time."
    unfused = sum(node.kind == "Mul" for node in ex.nodes)
    if not ex.verify().ok:
        if unfused:
            return "a wrong step is left. verify names only the first, so ask again until it names none."
        return "the answers are still wrong. Skip the step that verify names."
    return "a right step is missing too. Skip only those that verify blames." if unfused > mistakes else ""


def _network(mistakes: Collection[int], *, is_fused: bool) -> onnx.ModelProto:
    random, g = np.random.default_rng(0), Sketch()
    x, outputs = g.input(1, _SIZE, _SIZE, _SIZE), []
    for layer in range(_LAYERS):
        weight = random.normal(0, 0.5, (_SIZE, _SIZE, 1, 1)).astype(np.float32)
        scale = random.uniform(0.5, 2, (_SIZE, 1, 1)).astype(np.float32)
        y = g.Conv(x, weight * scale[:, None] if is_fused else weight, name=f"conv{layer}")
        if not is_fused:
            y = g.Mul(y, scale.ravel() if layer in mistakes else scale, name=f"scale{layer}")
        outputs.append(g.Tanh(y))
    return g.model(*outputs)
