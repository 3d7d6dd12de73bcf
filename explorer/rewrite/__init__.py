"""The engine: patterns, named checks, verdicts and the timeline. These names are what a pass is written in."""

from explorer.errors import Decline
from explorer.formats.onnx.sketch import Sketch
from explorer.ir import Node, Value
from explorer.ops import Builder
from explorer.rewrite.definition import Pass, check
from explorer.rewrite.match import Match
from explorer.rewrite.pattern import Const, Linear, op

__all__ = ["Builder", "Const", "Decline", "Linear", "Match", "Node", "Pass", "Sketch", "Value", "check", "op"]
