"""One random case through the product, and all that must hold of it."""

import onnx

import explorer
from tests.random_graphs.comparison import mismatch
from tests.support import saved


class Mismatch(AssertionError):
    """The rewritten model is invalid, or computes something else."""


def checked_run(case):
    """The explorer at the end of its run, or None if the model cannot be converted to the opset asked for."""
    try:
        ex = explorer.load(case.model, **case.options).run()
    except explorer.ModelError:
        if "opset" in case.options:
            return None
        raise
    result = saved(ex)
    if problem := mismatch(case, result) or (not _complaint(case.model) and _complaint(result)):
        raise Mismatch(problem)
    assert not ex.matches()
    assert all(verdict.status == "declined" for verdict in ex.declined())
    assert saved(ex.goto(0)) == case.model
    return ex.run()


def _complaint(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return f"the checker refuses it: {error}"
    return None


def passes_for_onnx():
    """fuse_activation is for TFLite alone, whose own random graphs reach it."""
    return {each.name for each in explorer.catalogue()} - {"fuse_activation"}
