"""`load` and `compare`, and the Explorer that they give."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from pathlib import Path
from types import UnionType

from explorer import formats
from explorer.analysis.cost import Cost, meter_of
from explorer.analysis.losses import Loss, ranked_losses
from explorer.analysis.timing import Profile, profile
from explorer.analysis.unsupported import unsupported
from explorer.analysis.verification import Verification, verify
from explorer.analysis.verification.feeds import checked_feeds
from explorer.analysis.why import explain, with_outlook
from explorer.comparison.optimisers import Optimiser, optimised
from explorer.comparison.timelines import timeline_between
from explorer.display import Listing, Live
from explorer.errors import ExplorerError
from explorer.formats.dispatch import Source
from explorer.formats.input_files import Inputs, read_inputs
from explorer.ir import Node, Value, in_order
from explorer.limits import DEFAULT_FOLD_LIMIT
from explorer.ops.runtime import Arrays
from explorer.passes import PassChoice, Passes, get_pass, pipeline
from explorer.passes.pipelines import PIPELINES
from explorer.process import collector_paused, dropped_models
from explorer.progress import progress
from explorer.recipes import keeping
from explorer.recipes.files import read_recipe, write_recipe
from explorer.recipes.opening import followed_in_full
from explorer.recipes.recipe import Recipe
from explorer.recipes.recording import recipe_of
from explorer.rewrite import Pass
from explorer.rewrite.cursor import Cursor
from explorer.rewrite.legality import TARGET
from explorer.rewrite.options import Options
from explorer.rewrite.step import Step
from explorer.rewrite.survey import Survey
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import NO_PASS, Verdict, Verdicts
from explorer.targets.target import Target, as_target
from explorer.wording import counted


def load(
    model: Source,
    passes: Passes = "simplify",
    *,
    opset: int | None = None,
    freeze_inputs: bool = False,
    input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    fold_limit: int = DEFAULT_FOLD_LIMIT,
    target: Target | str | os.PathLike[str] | None = None,
    recipe: str | os.PathLike[str] | Recipe | None = None,
) -> Explorer:
    """Open a model: a path (.onnx, .tflite, .circle), the bytes of such a file, or an `onnx.ModelProto`.

    `passes` is a pipeline ("simplify" or "lower"), or a list of pipelines, pass names and Pass classes.
    `opset` converts the model first, `freeze_inputs` makes constants of inputs that have a default, and
    `input_shapes` narrows the shapes of inputs, as in {"ids": [1, "seq"]}, where equal names are equal lengths
    and None leaves a length open. Each of the three is a step that can be undone.
    `fold_limit` is the number of bytes by which one step may grow the model.
    `target` is a `Target`, "tflite", "circle" or the path of a list of ops. Its passes join the pipeline.
    `recipe` is a file from `save_recipe`. Other options go before its own, and `passes` adds to its pipeline.
    """
    chosen = pipeline(passes)
    options = Options(opset, freeze_inputs, dict(input_shapes or {}), fold_limit, as_target(target))
    dropped_models.free()
    with collector_paused():
        if recipe is None:
            return Explorer(Timeline(formats.read(model), chosen, options))
        recipe = recipe if isinstance(recipe, Recipe) else read_recipe(recipe)
        recipe = recipe if passes == "simplify" else recipe.adding(chosen)
        recipe = replace(recipe, options={**recipe.options, **options.chosen})
        return Explorer(followed_in_full(formats.read(model), recipe))


def compare(
    before: Source, after: Source | None = None, *, inputs: Inputs | None = None, by: Optimiser | None = None
) -> Explorer:
    """Open what another tool did to a model. The steps lead from `before` to `after`, a small region at a time.

    In place of `after`, `by` names the tool to run ("onnxsim", "onnxslim", "onnxscript" or "onnxruntime"), or is a
    function from model to model. `inputs` are as for `verify`, which takes them too unless it is given others.
    """
    if (after is None) == (by is None):
        raise ExplorerError('compare takes either a second model or a tool, such as by="onnxsim".')
    dropped_models.free()
    with collector_paused():
        first = formats.read(before)
        feeds = None if inputs is None else read_inputs(inputs, first)
        second = formats.read(after) if after is not None else optimised(first, by or "")
        return Explorer(timeline_between(first, second, feeds))


class Explorer(Live):
    """A model, the steps that its passes take, and a cursor among them. Get one from `load` or `compare`."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.cursor = Cursor(timeline)
        dropped_models.expect(timeline.graph.rough_bytes)

    @property
    def position(self) -> int:
        """How many steps the graph at the cursor has taken."""
        return self.timeline.position

    @property
    def steps(self) -> Listing[Step]:
        """Every step recorded so far, also those beyond the cursor."""
        return Listing(self.timeline.steps[: self.cursor.recorded])

    @property
    def nodes(self) -> Listing[Node]:
        """The ops of the graph at the cursor, those inside subgraphs included."""
        return Listing(in_order(self.timeline.graph.ops.values()))

    @property
    def passes(self) -> Listing[Pass]:
        """The pipeline. Setting it keeps the steps up to the cursor, and later ones are worked out again.

        A target's passes stay if it is set to the name of a pipeline. A list is taken as it is.
        """
        return Listing(judge.definition for judge in self.timeline.judges)

    @passes.setter
    def passes(self, passes: Passes) -> None:
        timeline = self.timeline
        chosen = pipeline(passes)
        if isinstance(passes, str) and passes in PIPELINES:
            chosen = timeline.with_target_passes(chosen)
        judges = [timeline.judge(each) for each in chosen]
        with self.cursor.changing():
            timeline.judges = judges
            self.cursor.cut(self.position)

    def step(self) -> Step | None:
        """Apply the next match and return its step, or None at the end."""
        with self.cursor.stepping():
            return self.cursor.advance()

    def back(self) -> Step | None:
        """Undo the step before the cursor and return it, or None at the start."""
        step = self.timeline.state
        if step:
            self.goto(step.number - 1)
        return step

    def next_pass(self) -> Listing[Step]:
        """Apply the next match and all that directly follow it from the same pass, and return their steps."""
        taken: Listing[Step] = Listing()
        with self.cursor.stepping(), progress("Rewriting", "step") as advance:
            while step := self.cursor.advance():
                if taken and step.pass_name != taken[0].pass_name:
                    self.timeline.move_to(taken[-1])
                    break
                taken.append(step)
                advance()
        return taken

    def run(self) -> Explorer:
        """Go to the end, where no pass has anything left to do."""
        with self.cursor.stepping():
            self.cursor.work_out(float("inf"))
        return self

    def goto(self, position: int) -> Explorer:
        """Put the cursor after that many steps. 0 is the model as it was loaded."""
        if not isinstance(position, Integral) or position < 0:
            raise ExplorerError(f"A position is a whole number from 0 on, not {position!r}.")
        timeline, home = self.timeline, self.timeline.state
        with self.cursor.changing():
            if position > len(timeline.steps):
                self.cursor.work_out(position)
            if position > len(timeline.steps):
                timeline.move_to(home)
                raise ExplorerError(
                    f"There is no position {position}: the run has {counted(len(timeline.steps), 'step')}."
                )
            timeline.move_to(timeline.step_at(position))
        return self

    def matches(self, which: PassChoice | None = None) -> Verdicts:
        """What one pass, in the pipeline or not, could do at the cursor; or what the whole pipeline could."""
        if which is None:
            return self.cursor.verdicts("ready")
        survey = Survey(self.timeline, [self.timeline.judge(get_pass(which))])
        survey.refresh()
        return survey.verdicts("ready")

    def declined(self) -> Verdicts:
        """Every match that the pipeline turns down at the cursor. It shows those that are alike as one row."""
        return with_outlook(self.timeline, self.cursor.verdicts("declined", "invalid"))

    def unsupported(self) -> Verdicts:
        """A verdict for each op at the cursor that the target lacks, with what would help. Empty without a target."""
        with collector_paused():
            return with_outlook(self.timeline, unsupported(self.timeline))

    def why(self, node: str | Node | Value) -> Verdicts:
        """What the passes make of a node, given by its name or that of a value it makes. Nearest first."""
        with collector_paused():
            return explain(self.timeline, node.name if isinstance(node, Node | Value) else node)

    def apply(self, match: Verdict) -> Step:
        """Take a match now, out of turn or although it was skipped. Later steps are worked out again."""
        timeline = self.timeline
        self._require_own(match, Verdict, "apply takes a match, such as ex.matches()[0]")
        if match.pass_name in (NO_PASS, TARGET, "keep"):
            raise ExplorerError(f"There is nothing to apply. {match.reason}")
        node, judge = timeline.graph.find(match.node.name), timeline.judge_named(match.pass_name)
        change = node and judge.change(node)
        if not change:
            verdict = node and judge.verdict(node, timeline.now)
            cause = verdict.reason if verdict else match.reason if match.moment == timeline.now else ""
            raise ExplorerError(f"{judge.name} cannot be applied to {match.node}. {cause or 'That match is gone.'}")
        with self.cursor.changing():
            self.cursor.cut(self.position)
            return timeline.take(change)

    def skip(self, step: Step | Verdict) -> Explorer:
        """Veto a step, or a match that is still to come. Later steps are worked out again without it.

        Another pass may still take the same op. That step then has a `note`, and `keep` prevents it.
        """
        timeline = self.timeline
        self._require_own(step, Step | Verdict, "skip takes a step or a match, such as ex.steps[0]")
        step = (step.step or step) if isinstance(step, Verdict) else step
        if isinstance(step, Step) and not timeline.holds(step):
            raise ExplorerError(f"That step {step.number} is no longer on the timeline. Pick one from ex.steps.")
        if isinstance(step, Step):
            keys = {change.key for change in step.changes}
            first: Step | None = step
        else:
            keys = {(step.pass_name, step.node.name)}
            first = timeline.history.next_taker(step.pass_name, step.node.name, self.position)
        with self.cursor.changing():
            timeline.skipped |= keys
            self.cursor.cut(first.number - 1 if first else len(timeline.steps))
        return self

    def keep(self, node: str | Node | Value) -> Explorer:
        """Protect an op from every pass. If a step has taken it, the cursor goes back to before that step."""
        with self.cursor.changing():
            keeping.keep(self.cursor, node)
        return self

    def release(self, node: str | Node | Value) -> Explorer:
        """Undo `keep`. The steps since then are worked out again."""
        with self.cursor.changing():
            keeping.release(self.cursor, node)
        return self

    def save_recipe(self, path: str | os.PathLike[str]) -> Path:
        """Write the options, the passes and every decision as JSON, for `load(model, recipe=path)`."""
        if self.timeline.counterpart:
            raise ExplorerError("A recipe holds decisions about our own passes, and these steps are another tool's.")
        with collector_paused():
            return write_recipe(recipe_of(self.timeline), path)

    def verify(self, inputs: Inputs | None = None) -> Verification:
        """Run the graph at the cursor against the original, and each step up to it on its own.

        `inputs` has an array or a file for each input by name, or is the path of an .npz, .npy or .pb file or of a
        folder such as test_data_set_0, or a list of paths. Without it they are generated. The cursor stays where it is.
        """
        return verify(self.timeline, None if inputs is None else read_inputs(inputs, self.timeline.graph))

    def cost(self, inputs: Inputs | None = None) -> Cost:
        """Count the multiply-adds, parameters, bytes moved and peak activation memory of the graph at the cursor.

        Open lengths are those of `inputs`, which is as for `verify`. Without it, some are assumed.
        """
        return meter_of(self.timeline, self._feeds(inputs)).cost(self.timeline.state)

    def profile(self, inputs: Inputs | None = None) -> Profile:
        """Time the model in its runtime: as loaded, at the cursor, and after each pass on the way there."""
        return profile(self.timeline, self._feeds(inputs))

    def losses(self) -> Listing[Loss]:
        """Of a comparison: the steps that change the numbers, the worst first, as a chart. The cursor stays."""
        if not self.timeline.counterpart:
            raise ExplorerError("Our own steps lose nothing. losses() ranks those of explorer.compare(model, copy).")
        self.cursor.work_ahead(float("inf"))
        return ranked_losses(self.timeline.steps)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the graph at the cursor, in the model's format or its target's. A failure leaves an old file alone."""
        with collector_paused():
            return formats.write(self.timeline.graph, path)

    def report(self, path: str | os.PathLike[str], inputs: Inputs | None = None) -> Path:
        """Write one HTML file that steps through the whole run with no Python and no network. The cursor stays.

        Steps are checked and costs are counted on `inputs`, which is as for `verify`. The file does not hold them.
        """
        with collector_paused():
            return import_module("explorer.ui.report_page").write_report(self, path, self._feeds(inputs))

    def _feeds(self, inputs: Inputs | None) -> Arrays | None:
        if inputs is None:
            return self.timeline.counterpart.feeds if self.timeline.counterpart else None
        with self.timeline.visiting(None) as graph:
            return checked_feeds(graph, read_inputs(inputs, graph))

    def _require_own(self, thing: object, kinds: type | UnionType, usage: str) -> None:
        if not isinstance(thing, kinds) or not isinstance(thing, Step | Verdict):
            raise ExplorerError(f"{usage}, not {type(thing).__name__}.")
        if (thing.timeline if isinstance(thing, Step) else thing.moment.timeline) is not self.timeline:
            raise ExplorerError("That belongs to another explorer. Each call of load() has its own steps and matches.")
