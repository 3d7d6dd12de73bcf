"""What the converters share."""

from collections.abc import Iterable, Sequence

from explorer.formats.mixed import has_default, is_converted
from explorer.ir import ABSENT, Node
from explorer.ops import Dialect
from explorer.ops.operands import integers
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.rewrite import Builder, Decline, Match, Pass, Value, check, op
from explorer.rewrite.definition import Phase
from explorer.rewrite.pattern import Op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.target import Target
from explorer.wording import listed


def onnx_op(kinds: str | Iterable[str], *operands: str | Op) -> Op:
    """The pattern for an op that is still to be converted."""
    return op(kinds, *operands, where=_is_waiting)


def _is_waiting(node: Node, dialect: Dialect) -> bool:
    return bool(dialect.graph.destination) and not is_converted(node)


class ForConversion(Pass):
    def example_target(self) -> Target:
        return Target("tflite")


class Converter(ForConversion):
    phase = Phase.CONVERT

    @check("It is outside control flow")
    def is_in_main_graph(self, m: Match) -> None:
        if owner := m.root.scope.owner:
            raise Decline(f"{m.root} is in a body of {owner}, and control flow is not converted.", blame=owner)

    @check("Its operands are tensors of known type and rank")
    def has_known_operands(self, m: Match) -> None:
        for value in m.root.inputs:
            if has_default(value):
                reason = f"{m.root} reads {value}, an input with a default, which the file could not hold."
                raise Decline(reason, blame=value, remedy="Load the model with freeze_inputs=True.")
            if value is not ABSENT and (value.dtype is None or value.shape is None):
                reason = f"{m.root} reads {value}, whose {'type' if value.dtype is None else 'rank'} is unknown."
                raise Decline(reason, blame=value, remedy="" if value.dtype is None else FIX_INPUT_SHAPES)

    def convert(self, m: Match, lite: LiteBuilder) -> Value | Sequence[Value]:
        """What `rewrite` is to other passes, in TFLite's ops."""
        raise NotImplementedError

    def rewrite(self, m: Match, out: Builder) -> Value | Sequence[Value]:
        return self.convert(m, LiteBuilder(out))

    def describe(self, m: Match) -> str:
        return f"{m.root} becomes {self.outcome(m)}."

    def outcome(self, m: Match) -> str:
        out = Builder(m.dialect, m.root)
        self.rewrite(m, out)
        return listed(dict.fromkeys(node.op_type for node in out.draft.nodes if node.is_op)) or "its own input"


class RoutineConverter(Converter):
    """For an op that mostly just changes its name."""

    def is_routine(self, m: Match) -> bool:
        return True


def known(node: Node, slot: int, attribute: str) -> tuple[int, ...]:
    """Integers that an op is given. Those that are computed at run time mostly come from open lengths."""
    try:
        return integers(node, slot, attribute)
    except Decline as decline:
        raise Decline(decline.reason, blame=decline.blame, remedy=FIX_INPUT_SHAPES) from None
