"""What a pass is: a pattern, named checks, and a rewrite."""

from __future__ import annotations

import inspect
import re
import warnings
from collections.abc import Callable, Sequence
from enum import IntEnum
from textwrap import dedent, indent
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import onnx

from explorer.display import Displayable
from explorer.formats.onnx.sketch import Sketch
from explorer.ir import Node, Value
from explorer.rewrite.match import Match
from explorer.rewrite.pattern import Pattern
from explorer.rewrite.soundness import require_real_ops, require_sound
from explorer.wording import listed

if TYPE_CHECKING:
    from explorer.ops import Builder
    from explorer.rewrite.legality import Goal

Method = TypeVar("Method", bound=Callable[..., Any])

DEFINED: dict[str, type[Pass]] = {}
"""The latest class of each name, so that running a cell again replaces the pass that it defines."""


class Phase(IntEnum):
    """With a target, the passes of a phase join in once those of the earlier ones have nothing left to do."""

    SIMPLIFY = 0
    DECOMPOSE = 1
    CONVERT = 2
    FINISH = 3


def check(condition: str) -> Callable[[Method], Method]:
    """Make a method one line of the pass's checklist. `condition` says what must hold.

    The method fails the check by raising `Decline` with a reason, or by returning False. It may return a few
    words on what it saw.
    """
    if not isinstance(condition, str):
        raise TypeError('A check needs its condition in words, as in @check("The scale is positive")')

    def mark(method: Method) -> Method:
        method.__dict__["condition"] = condition
        return method

    return mark


class Pass(Displayable):
    """Subclass this, with a `pattern`, any number of `@check` methods, and `rewrite`.

    The docstring states the identity. The name is that of the class in snake case. The engine itself checks that
    each `Const` is constant, that nothing outside the match reads an inner value, and that the model's opset has
    every op that the rewrite adds.
    """

    name: ClassVar[str]
    pattern: ClassVar[Pattern]

    accepts_quantized: ClassVar[bool] = False
    """Whether the pass is right for TFLite values that carry a scale and a zero point."""
    accepts_calls: ClassVar[bool] = False
    """Whether the pass is right for calls of the model's own functions, whatever those do."""
    keeps_activation: ClassVar[bool] = False
    """Whether the result already includes an activation fused into the root. If not, the engine applies it."""
    also_rewrites: ClassVar[frozenset[str]] = frozenset()
    """Kinds of op before the pattern that the rewrite may replace too, so that `why` asks this pass about them."""
    example_opset: ClassVar[int] = 20
    phase: ClassVar[Phase] = Phase.SIMPLIFY

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__).lower()
        if hasattr(cls, "pattern"):
            require_sound(cls.pattern, cls.__name__)
            if not cls.__module__.startswith("explorer."):  # Looking ops up would slow every import down.
                require_real_ops(cls.pattern)
                _warn_if_built_in(cls.name)
        DEFINED[cls.name] = cls

    def rewrite(self, m: Match, out: Builder) -> Value | Sequence[Value | None]:
        """The value that replaces the root's result, or one for each of its results."""
        raise NotImplementedError(f"{type(self).__name__} has no rewrite method")

    def describe(self, m: Match) -> str:
        """One sentence on what the step does here."""
        return f"{listed(reversed(m.nodes))}: {self.summary}" if self.summary else f"Rewrote {listed(m.nodes[::-1])}."

    def terms(self, m: Match) -> dict[str, Value]:
        """Names for the operands and the parts of the formula. A long match is drawn as these, and not op by op."""
        return {}

    def includes_activation_of(self, m: Match, node: Node) -> bool:
        """Whether the rewrite accounts for an activation fused into this inner op. If not, the engine declines."""
        return False

    def is_routine(self, m: Match) -> bool:
        """Whether this match is mere housekeeping. After the first few, a run of those makes one step."""
        return False

    def example(self, g: Sketch) -> str | Sequence[str]:
        """Build the smallest graph on which the pass fires, and return its outputs."""
        return ()

    def example_model(self) -> onnx.ModelProto | bytes | None:
        """The model that `example` builds, if the pass has one."""
        sketch = Sketch(self.name, opset=self.example_opset)
        outputs = self.example(sketch)
        return sketch.model(*([outputs] if isinstance(outputs, str) else outputs)) if outputs else None

    def example_target(self) -> Goal | None:
        """The target without which the pass leaves its example alone."""
        return None

    @property
    def identity(self) -> str:
        """The whole docstring. A later paragraph that is no sentence is a formula, and is indented."""
        first, *rest = inspect.cleandoc(type(self).__doc__ or "").split("\n\n")
        return "\n\n".join(
            [first, *(each if each.endswith((".", ":")) else indent(dedent(each), "    ") for each in rest)]
        )

    @property
    def summary(self) -> str:
        """The docstring's first paragraph."""
        return " ".join(self.identity.partition("\n\n")[0].split())


def own_conditions(definition: Pass) -> list[tuple[str, Callable[[Match], object]]]:
    """The checks of a pass in the order written, those of its base classes first."""
    marked = {
        name: member.condition
        for cls in reversed(type(definition).__mro__[:-3])
        for name, member in vars(cls).items()
        if inspect.isfunction(member) and hasattr(member, "condition")
    }
    return [(condition, getattr(definition, name)) for name, condition in marked.items()]


def _warn_if_built_in(name: str) -> None:
    """Only the first time, since the name is the user's from then on."""
    taken = DEFINED.get(name)
    if taken and hasattr(taken, "pattern") and taken.__module__.startswith("explorer."):
        message = (
            f"{name} is also the name of a built-in pass. From now on that name means your class, which takes the "
            "built-in one's place in a pipeline that lists both. Rename your class to keep both."
        )
        warnings.warn(message, stacklevel=3)
