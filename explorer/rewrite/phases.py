"""With a target, a run simplifies, then decomposes, then converts, and the earlier passes go on working throughout."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from explorer.rewrite.change import Change
from explorer.rewrite.definition import Phase
from explorer.rewrite.driver import rewrites

if TYPE_CHECKING:
    from explorer.rewrite.timeline import Timeline


@dataclass(frozen=True)
class UpTo:
    """The passes up to a phase as a source of steps. It has none once the run has reached a later phase."""

    phase: Phase

    def __call__(self, timeline: Timeline) -> Iterator[Iterator[Change]]:
        phases = {judge.name: judge.definition.phase for judge in timeline.judges}
        own = [judge for judge in timeline.judges if phases[judge.name] == self.phase]
        earlier = [judge for judge in timeline.judges if phases[judge.name] < self.phase]
        in_turn = (step.pass_name for step in timeline.steps if not step.is_out_of_turn)
        reached = max((phases.get(name, Phase.SIMPLIFY) for name in in_turn), default=Phase.SIMPLIFY)
        if own and reached <= self.phase:
            yield from rewrites(timeline, [*own, *earlier], resumes=reached == self.phase)
