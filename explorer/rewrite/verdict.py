"""What a pass made of one place in the graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal, NamedTuple

from explorer.display import Displayable, Listing
from explorer.ir import Node, Value

if TYPE_CHECKING:
    from explorer.rewrite.step import Step
    from explorer.rewrite.timeline import Timeline

Status = Literal["ready", "applied", "declined", "invalid", "skipped"]
NO_PASS = "no pass"
"""In place of a name, in the verdict on an op that no pattern comes near."""


@dataclass(frozen=True, slots=True, repr=False)
class Check(Displayable):
    """One line of a checklist. `name` is what was needed, `seen` what was there, and `blocker` what is in the way."""

    name: str
    status: Literal["passed", "failed", "not reached"]
    seen: str = ""
    remedy: str = ""
    blocker: Node | Value | None = None


@dataclass(slots=True)
class PassedChecks:
    """What the checks of a match returned. Most steps are never looked at, so their checklist is made on demand."""

    names: Sequence[str]
    results: Sequence[object]

    def __iter__(self) -> Iterator[Check]:
        for name, seen in zip_longest(self.names, self.results):
            yield Check(name, "passed", seen if isinstance(seen, str) else "")


class Moment(NamedTuple):
    """The graph as it is after `step`, or as it was loaded if that is None."""

    timeline: Timeline
    step: Step | None


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Verdict(Displayable):
    """The status is one of:

    - `ready`: every check holds, and the match can be applied.
    - `applied`: `step` took it.
    - `declined`: the pattern is here and a check failed.
    - `invalid`: the pass raised an error or built a broken patch; see `traceback`.
    - `skipped`: the pattern is almost here, or was until `step` broke it. Or the `pass_name` is "no pass".

    `nodes` are the matched ops, the last one first. `summary` says what the step does or would do, and `outlook`
    how the answer changes along the timeline.
    """

    pass_name: str
    status: Status
    nodes: tuple[Node, ...]
    checks: Listing[Check]
    moment: Moment
    summary: str = ""
    outlook: str = ""
    traceback: str = ""
    step: Step | None = None
    distance: int = 0

    @property
    def node(self) -> Node:
        """The op at which the pattern ends."""
        return self.nodes[0]

    @property
    def outcome(self) -> str:
        """The status in the words that are shown."""
        if self.status != "skipped":
            return self.status
        if self.pass_name == NO_PASS:
            return "no match"
        return "broken up" if self.step else "near miss"

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.status == "failed"]

    @property
    def cause(self) -> str:
        """The first condition that does not hold."""
        return next((check.name for check in self.checks if check.status == "failed"), "")

    @property
    def reason(self) -> str:
        """A sentence or two about the failed checks alone, or about the step if none failed."""
        sentences = [text for check in self.failed for text in (check.seen, check.remedy)] or [self.summary]
        return " ".join(dict.fromkeys(filter(None, [*sentences, self.outlook])))


class Group(NamedTuple):
    """Verdicts of one pass with one cause."""

    pass_name: str
    cause: str
    verdicts: list[Verdict]


class Verdicts(Listing[Verdict]):
    """A list of verdicts, which shows those that are alike as one row."""

    @property
    def groups(self) -> list[Group]:
        return grouped(self)


def grouped(verdicts: Iterable[Verdict]) -> list[Group]:
    groups: dict[tuple[str, str], Group] = {}
    for verdict in verdicts:
        key = verdict.pass_name, verdict.cause
        groups.setdefault(key, Group(*key, [])).verdicts.append(verdict)
    return list(groups.values())
