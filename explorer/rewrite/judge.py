"""Runs one pass's checks on a match: to the first failure for the driver, and to the end for an explanation."""

import traceback
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from explorer.display import Listing
from explorer.errors import BrokenPassWarning, Decline, ExplorerError, ModelError, raise_if_error
from explorer.ir import Node, Patch, Value
from explorer.ops import Builder, Dialect
from explorer.ops.layer import Layer
from explorer.ops.misfits import first_misfit
from explorer.rewrite.assembly import Assembly, BrokenPatch
from explorer.rewrite.change import Change
from explorer.rewrite.definition import Pass, own_conditions
from explorer.rewrite.legality import Illegal, Legality
from explorer.rewrite.match import Fit, Match
from explorer.rewrite.matcher import Matcher, Slack
from explorer.rewrite.options import Options
from explorer.rewrite.prefilter import Prefilter, prefilter_for
from explorer.rewrite.shared_checks import BUILDS, shared_conditions
from explorer.rewrite.verdict import Check, Moment, PassedChecks, Status, Verdict

T = TypeVar("T")
Replacements = Mapping[Node, Sequence[Value | None]]

_PASSING = (str, type(None))
_NO_OTHERS: Replacements = {}
_PACKAGE = str(Path(__file__).parents[1])
_PATTERN_IS_HERE = "The whole pattern is here"
_RUNS = "The pass runs without an error"
_OPERANDS_FIT = "The operands of each op fit together"
_IS_LEGAL = "The target can run the replacement"
_NOT_SKIPPED = "You have not skipped this match"
NOT_KEPT = "You keep none of the ops that would go"


class Kept(Decline):
    def __init__(self, node: Node) -> None:
        remedy = f"release({node.name!r}) lets the passes have it again."
        super().__init__(f"You keep {node}, so no pass may take it.", blame=node, remedy=remedy)

    @property
    def check(self) -> Check:
        return _failed(NOT_KEPT, self)


class Judge:
    def __init__(
        self, definition: Pass, dialect: Dialect, options: Options, kept: Collection[str], legality: Legality | None
    ) -> None:
        if not hasattr(definition, "pattern"):
            raise ExplorerError(f"The pass {definition.name} has no pattern.")
        self.definition = definition
        self.name = definition.name
        self.kinds = definition.pattern.kinds
        self._dialect = dialect
        self._options = options
        self._kept = kept
        self._legality = legality
        self._matchers: dict[Slack, Matcher] = {}
        self._has_warned = False

    # Most passes find nothing in most models, so what they need is made on first use.
    @cached_property
    def depth(self) -> int:
        return self.definition.pattern.depth

    @cached_property
    def _prefilter(self) -> Prefilter | None:
        return prefilter_for(self.definition.pattern, exact=True)

    @cached_property
    def _conditions(self) -> list[tuple[str, Callable[[Any], object], bool]]:
        """Each with whether it is one of the engine's, which take the fit. Those of the pass take its match."""
        shared = shared_conditions(self.definition, fuses_activations=self._dialect.fuses_activations)
        return [*((*each, True) for each in shared), *((*each, False) for each in own_conditions(self.definition))]

    @cached_property
    def condition_names(self) -> list[str]:
        return [*(name for name, *_ in self._conditions), BUILDS]

    def prefiltered(self, nodes: Collection[Node]) -> Collection[Node]:
        """Those of `nodes` at which the pattern may end."""
        if not nodes or not (fits := self._prefilter):
            return nodes
        dialect, kinds = self._dialect, self.kinds
        try:
            return [node for node in nodes if (kinds is None or node.kind in kinds) and fits(node, dialect)]
        except Exception:  # A broken `where` is reported by `change`, at its node.
            return nodes

    def candidates(self) -> list[Node]:
        graph = self._dialect.graph
        for kinds in self.definition.pattern.needs:
            if not any(map(graph.by_kind.get, kinds)):
                return []
        if self.kinds is None:
            return list(graph.ops.values())
        return [node for kind in self.kinds for node in graph.by_kind.get(kind, ())]

    def change(self, node: Node, others: Replacements = _NO_OTHERS) -> Change | None:
        """The first match at `node` that can be applied, in one patch with the replacement of `others`."""
        build = partial(self._change, others=others) if others else self._change
        return self._first(node, build) if self._concerns(node) else None

    def existing_equals(self, node: Node) -> list[Value | None] | None:
        """What a match at `node` would put in place of its results, provided that it builds nothing."""

        def unbuilt(fit: Fit, _: list[object]) -> list[Value | None] | None:
            out, results = self._built(fit)
            is_kept = any(each.name in self._kept for each in fit.match.nodes)
            return None if is_kept or out.draft.nodes or out.draft.replacements or out.draft.inlined else results

        return self._first(node, unbuilt) if self._concerns(node) else None

    def trial(self, node: Node) -> list[Node] | None:
        """The nodes that the pass would build for an op, which need not be in the graph. The target is not asked."""
        return self._first(node, self._drafted)

    def objection(self, node: Node) -> Decline | None:
        """Why a `trial` gives nothing, if the pass says so."""
        declines: list[Decline] = []
        self._first(node, self._drafted, declines.append)
        return next(iter(declines), None)

    def _concerns(self, node: Node) -> bool:
        return self._legality is None or self._legality.concerns(self.definition, node)

    def _first(
        self, node: Node, build: Callable[[Fit, list[object]], T], hear: Callable[[Decline], None] | None = None
    ) -> T | None:
        matched: tuple[Node, ...] = (node,)
        try:
            for fit in self._matcher(Slack.EXACT).fits(node):
                matched = fit.match.nodes
                try:
                    seen = []
                    for _, holds, is_shared in self._conditions:
                        seen.append(result := holds(fit if is_shared else fit.match))
                        if type(result) not in _PASSING and _is_refusal(raise_if_error(result)):
                            break
                    else:
                        return build(fit, seen)
                except Decline as decline:
                    if hear:
                        hear(decline)
        except (ModelError, MemoryError):
            raise
        except Exception as error:
            if not first_misfit(matched):
                self._warn(node, error)
        return None

    def verdict(self, node: Node, moment: Moment, *, near: bool = False, around: Node | None = None) -> Verdict | None:
        """The most hopeful verdict on a match that ends at `node` and, if given, includes `around`."""
        if not self._concerns(node):
            return None
        try:
            fits = self._matcher(Slack.ONE_MISS if near else Slack.NEARLY_CONSTANT).fits(node)
        except Exception as error:
            return self._invalid((node,), [], error, moment)
        verdicts = [self._examine(fit, moment) for fit in fits if around is None or _involves(fit.match, around)]
        return min(verdicts, key=lambda each: (each.distance, len(each.failed)), default=None)

    def _matcher(self, slack: Slack) -> Matcher:
        if slack not in self._matchers:
            self._matchers[slack] = Matcher(self.definition.pattern, slack, self._dialect, self._options)
        return self._matchers[slack]

    def _drafted(self, fit: Fit, _: list[object]) -> list[Node]:
        out, results = self._built(fit)
        return out.draft.needed_for(filter(None, results))

    def _built(self, fit: Fit, *, records_stacks: bool = False) -> tuple[Builder, list[Any]]:
        m = fit.match
        definition, out = self.definition, Builder(m.dialect, m.root)
        if records_stacks:
            out.draft.stacks = {}
        result = definition.rewrite(m, out)
        if not isinstance(result, Value) and raise_if_error(result) is None:
            raise BrokenPatch("The rewrite returned nothing, and has to return the value that replaces the match")
        results: list[Any] = list(result) if isinstance(result, (list, tuple)) else _alone(result, fit)
        if not definition.keeps_activation and (activation := self._dialect.activation(m.root)):
            results[0] = self._dialect.activate(out, results[0], activation)
        return out, results

    def _patch(self, fit: Fit, others: Replacements, *, records_stacks: bool = False) -> Patch:
        out, results = self._built(fit, records_stacks=records_stacks)
        out.draft.replacements.update(others)
        try:
            return Assembly(fit.match, out).patch(results, self.name)
        except BrokenPatch as broken:
            if broken.built is None or broken.built not in out.draft.nodes:
                raise
            if out.draft.stacks is None:  # Build it once more, to learn which line made the node.
                return self._patch(fit, others, records_stacks=True)
            broken.stack = out.draft.stacks.get(broken.built, ())
            raise

    def _change(self, fit: Fit, seen: list[object], others: Replacements = _NO_OTHERS) -> Change:
        m, definition, patch = fit.match, self.definition, self._patch(fit, others)
        self._dialect.require_runnable(patch)
        if self._legality:
            self._legality.require_legal(definition, patch)
        if self._kept and (kept := [node for node in patch.removed if node.is_op and node.name in self._kept]):
            raise Kept(kept[0])
        checks = PassedChecks(self.condition_names, tuple(seen))
        named = definition.terms(m)
        terms = {name: value.producer for name, value in named.items()} if named else None
        return Change(self.name, patch, definition.describe(m), m.nodes, checks, definition.is_routine(m), None, terms)

    def _examine(self, fit: Fit, moment: Moment) -> Verdict:
        m = fit.match
        if fit.miss:
            checks = [_failed(fit.miss.needed or _PATTERN_IS_HERE, fit.miss.cause)]
            return self._unfinished("skipped", m.nodes, checks, self.condition_names, moment, fit.miss.distance)
        reasons: set[str] = set()
        checks, seen = [], []
        for name, holds, is_shared in self._conditions:
            try:
                seen.append(raise_if_error(holds(fit if is_shared else m)))
                if _is_refusal(seen[-1]):
                    raise Decline(f"At {m.root}, this does not hold: {name[:1].lower()}{name[1:]}.", blame=m.root)
                checks.append(Check(name, "passed", seen[-1] if isinstance(seen[-1], str) else ""))
            except Decline as decline:
                is_echo = reasons and (decline.reason in reasons or decline.is_consequence)
                checks.append(Check(name, "not reached") if is_echo else _failed(name, decline))
                reasons.add(decline.reason)
            except Exception as error:
                if not reasons:
                    return self._invalid(m.nodes, checks, error, moment)
                checks.append(Check(name, "not reached"))  # It counted on an earlier check.
        if reasons:
            return self._unfinished("declined", m.nodes, checks, [BUILDS], moment)
        try:
            change = self._change(fit, seen)
        except Illegal as illegal:
            checks += [Check(BUILDS, "passed"), _failed(_IS_LEGAL, illegal)]
            return self._unfinished("declined", m.nodes, checks, [], moment)
        except Kept as kept:
            return self._unfinished("declined", m.nodes, [*checks, Check(BUILDS, "passed"), kept.check], [], moment)
        except Decline as decline:
            return self._unfinished("declined", m.nodes, [*checks, _failed(BUILDS, decline)], [], moment)
        except Exception as error:
            return self._invalid(m.nodes, checks, error, moment)
        if (self.name, m.root.name) in moment.timeline.skipped:
            veto = Decline(f"You skipped this match of {self.name}.", remedy="Apply it to take it after all.")
            return self._unfinished("declined", m.nodes, [*change.checks, _failed(_NOT_SKIPPED, veto)], [], moment)
        return Verdict(self.name, "ready", m.nodes, Listing(change.checks), moment, change.summary)

    def _unfinished(
        self,
        status: Status,
        nodes: tuple[Node, ...],
        checks: list[Check],
        rest: Sequence[str],
        moment: Moment,
        distance: int = 0,
    ) -> Verdict:
        checklist = Listing([*checks, *(Check(name, "not reached") for name in rest)])
        return Verdict(self.name, status, nodes, checklist, moment, distance=distance)

    def _invalid(self, nodes: tuple[Node, ...], checks: list[Check], error: Exception, moment: Moment) -> Verdict:
        """A pass may count on the ops that it matches being able to run, so it is not to blame where they cannot."""
        if misfit := first_misfit(nodes):
            return self._unfinished("declined", nodes, [*checks, _failed(_OPERANDS_FIT, misfit)], [], moment)
        frames = self._frames(error)
        seen = f"{self._complaint(nodes[0], error)} (line {frames[-1].lineno} of {frames[-1].name})."
        rest = [Check(name, "not reached") for name in self.condition_names[len(checks) :]]
        text = "".join([*traceback.format_list(frames), *traceback.format_exception_only(error)])
        checklist = Listing([*checks, Check(_RUNS, "failed", seen, blocker=nodes[0]), *rest])
        return Verdict(self.name, "invalid", nodes, checklist, moment, traceback=text)

    def _warn(self, node: Node, error: Exception) -> None:
        if not self._has_warned:
            self._has_warned = True
            frame = self._frames(error)[-1]
            message = f"{self._complaint(node, error)}. The graph is untouched; declined() has the traceback."
            warnings.warn_explicit(message, BrokenPassWarning, frame.filename, frame.lineno or 0)

    def _complaint(self, node: Node, error: Exception) -> str:
        what = str(error) if isinstance(error, BrokenPatch) else f"{type(error).__name__}: {error}"
        return f"The pass {self.name} failed at {node}. {what.rstrip('.')}"

    def _frames(self, error: Exception) -> list[traceback.FrameSummary]:
        """The pass's own lines that raised the error or built the wrong node, or else where its rewrite starts."""
        code = type(self.definition).rewrite.__code__
        stack = error.stack if isinstance(error, BrokenPatch) else ()
        frames = list(stack or traceback.extract_tb(error.__traceback__))
        if code.co_filename.startswith(_PACKAGE) and type(self.definition).__module__.startswith("explorer."):
            return frames
        files = {code.co_filename, *(holds.__code__.co_filename for _, holds in own_conditions(self.definition))}
        own = [frame for frame in frames if frame.filename in files and not frame.filename.startswith(_PACKAGE)]
        return own or [traceback.FrameSummary(code.co_filename, code.co_firstlineno, "rewrite")]


def _is_refusal(result: object) -> bool:
    """False, also numpy's own."""
    return result is not None and not isinstance(result, str) and not result


def _failed(name: str, decline: Decline) -> Check:
    blame = decline.blame.node if isinstance(decline.blame, Layer) else decline.blame
    return Check(name, "failed", decline.reason, decline.remedy, blame if isinstance(blame, Node | Value) else None)


def _alone(result: Any, fit: Fit) -> list[Any]:
    """Where the pattern names a further result of its root, that one is replaced, and nothing may need the others."""
    if not fit.slot:
        return [result]
    root = fit.match.root
    for slot, other in enumerate(root.outputs):
        if slot != fit.slot and other.uses:
            raise Decline(f"{other}, another result of {root}, is still used.", blame=other)
    return [result if slot == fit.slot else None for slot in range(fit.slot + 1)]


def _involves(m: Match, node: Node) -> bool:
    return node in m.nodes or (not node.is_op and any(node.output in each.inputs for each in m.nodes))
