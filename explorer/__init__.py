"""Rewrite Explorer: step through the rewrites of a neural-network graph, and see why each was or was not made."""

from explorer.analysis.cost import Cost
from explorer.analysis.losses import Loss
from explorer.analysis.quantization import harm as quantization_harm
from explorer.analysis.timing import Profile
from explorer.analysis.verification import Comparison, Verification
from explorer.api import Explorer, compare, load
from explorer.errors import BrokenPassWarning, ExplorerError, ModelError
from explorer.examples import example
from explorer.passes import catalogue, get_pass
from explorer.rewrite import Builder, Const, Decline, Linear, Match, Node, Pass, Sketch, Value, check, op
from explorer.rewrite.change import TensorDiff
from explorer.rewrite.step import Step
from explorer.rewrite.verdict import Check, Verdict
from explorer.targets import Target

__all__ = [
    "BrokenPassWarning",
    "Builder",
    "Check",
    "Comparison",
    "Const",
    "Cost",
    "Decline",
    "Explorer",
    "ExplorerError",
    "Linear",
    "Loss",
    "Match",
    "ModelError",
    "Node",
    "Pass",
    "Profile",
    "Sketch",
    "Step",
    "Target",
    "TensorDiff",
    "Value",
    "Verdict",
    "Verification",
    "catalogue",
    "check",
    "compare",
    "example",
    "get_pass",
    "load",
    "op",
    "quantization_harm",
]
