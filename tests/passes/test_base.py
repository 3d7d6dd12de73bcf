"""A pass that inherits checks is refused where it is defined if its pattern lacks a name that they read."""

import pytest

import explorer
from explorer.errors import ExplorerError
from explorer.passes.affine.chain import Chain
from explorer.passes.fusion.into_layer import AfterLayer, BeforeLayer
from explorer.passes.recognition.spelled_out import SpelledOut
from explorer.rewrite import Const, Linear, op


@pytest.mark.parametrize(
    ("base", "pattern", "name"),
    [
        (AfterLayer, op.Mul(Linear("conv"), Const()), "layer"),
        (AfterLayer, op.Mul(Linear("layer") | Linear("conv"), Const()), "layer"),
        (BeforeLayer, Linear("layer", op.Mul("x", Const())), "map"),
        (Chain, op.Mul(op.Mul("y", Const()), Const()), "x"),
        (SpelledOut, op.Erf("y"), "x"),
    ],
)
def test_a_missing_name_is_an_error_and_defines_no_pass(base, pattern, name):
    with pytest.raises(ExplorerError, match=f"pattern of Misnamed must name '{name}'"):
        type("Misnamed", (base,), {"pattern": pattern})
    with pytest.raises(ExplorerError):
        explorer.get_pass("misnamed")
