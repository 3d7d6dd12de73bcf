"""Save a rewritten model only if it is verified."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from explorer.api import load
from explorer.course.exercises.feedback import Feedback, is_blank, right, unsolved, wrong
from explorer.rewrite import Builder, Match, Pass, Sketch, Value, op
from explorer.rewrite.definition import DEFINED

_LOAD = "Load what ship is given, with explorer.load(model, passes)"


class DropRelu(Pass):
    """Wrong on purpose: a Relu does nothing."""

    pattern = op.Relu("x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.x


del DEFINED[DropRelu.name]  # Nobody should be offered it by name.


def check(ship: Callable[..., object]) -> Feedback:
    g = Sketch()
    model = g.model(g.Relu(g.Add(g.Mul(g.Conv(g.input(1, 2, 4, 4), g.weight(3, 2, 1, 1)), 2.0), 0.25)))
    with tempfile.TemporaryDirectory() as folder:
        good, bad = Path(folder, "good.onnx"), Path(folder, "bad.onnx")
        has_shipped = ship(model, ["simplify"], good)
        if is_blank(has_shipped) and not good.exists():
            return unsolved("Load, run, verify and save, as this lesson did, and return True or False.")
        if not good.exists():
            return wrong("With passes that are right, nothing was saved at target.")
        if (kinds := _kinds(good)) == [node.op_type for node in model.graph.node]:
            return wrong("The saved model is the original. Both verify and save work at the cursor, so run first.")
        if kinds != ["Conv", "Relu"]:
            return wrong(f"The saved model has {len(kinds)} ops and should have 2. {_LOAD}, and run to the end.")
        has_shipped_bad = ship(model, ["simplify", DropRelu], bad)
        if bad.exists() and "Relu" in _kinds(bad):
            return wrong(f"ship ignores passes: one of them was never run. {_LOAD}.")
        if bad.exists():
            return wrong("A model that a broken pass had changed was saved. Run first, and save only if verify().ok.")
    if not has_shipped or has_shipped_bad or has_shipped_bad is None:
        return wrong("The files are right. Now return True if you saved, and False if you did not.")
    return right("The good model was shipped, and the broken one never reached the disk.")


def _kinds(path: Path) -> list[str]:
    return [node.kind for node in load(path.read_bytes()).nodes]
