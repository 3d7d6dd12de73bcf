"""A recipe in memory."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from explorer.passes import PassChoice, Passes, pipeline
from explorer.rewrite import Pass

Action = Literal["keep", "skip", "unskip", "apply", "disable", "passes", "restart"]


@dataclass(frozen=True)
class Decision:
    """One entry. On the model that it was made for, `after_step` gives the same order of steps again."""

    action: Action
    pass_name: str = ""
    node: str = ""
    """The op to keep, or the one at which the match ends. A conversion has none."""
    op: str = ""
    """That node's type, if known."""
    passes: tuple[PassChoice, ...] = ()
    after_step: int = 0
    taken_before: int = 0
    """How often the pass takes a match at that node before the one to skip."""
    optional: bool = False
    """Whether a model may lack the node or the match."""

    @property
    def key(self) -> tuple[str, str]:
        return self.pass_name, self.node

    def __str__(self) -> str:
        words = (self.action, self.pass_name, "at" if self.pass_name and self.node else "", self.node)
        return " ".join(filter(None, words))


@dataclass(frozen=True)
class Recipe:
    """`options` are keywords of `load`, and `passes` is the pipeline at the start."""

    options: Mapping[str, Any] = field(default_factory=dict)
    passes: tuple[PassChoice, ...] = ("simplify",)
    decisions: tuple[Decision, ...] = ()
    name: str = ""
    """That of its file, if it has one."""

    def adding(self, passes: Passes) -> Recipe:
        """Each of `passes` stands in where the recipe names it, and otherwise joins the end of the pipeline."""
        given = {each.name: each for each in pipeline(passes)}

        def filled(choices: Iterable[PassChoice]) -> list[Pass]:
            named = pipeline(given.get(each, each) if isinstance(each, str) else each for each in choices)
            return [given.get(each.name, each) for each in named]

        pipelines = [self.passes, *(each.passes for each in self.decisions)]
        named_passes = {each.name for choices in pipelines for each in filled(choices)}
        named_passes |= {each.pass_name for each in self.decisions if each.action == "apply"}
        extra = [each for name, each in given.items() if name not in named_passes]
        decisions = (
            replace(each, passes=(*filled(each.passes), *extra)) if each.action == "passes" else each
            for each in self.decisions
        )
        return replace(self, passes=(*filled(self.passes), *extra), decisions=tuple(decisions))

    def disabling(self, names: Sequence[str]) -> Recipe:
        """Without these passes, at the start and after each change of the pipeline."""
        decisions = []
        for decision in (None, *self.decisions):
            decisions += [decision] if decision else []
            if decision is None or decision.action == "passes":
                position = decision.after_step if decision else 0
                decisions += [Decision("disable", name, after_step=position) for name in names]
        return replace(self, decisions=tuple(decisions))
