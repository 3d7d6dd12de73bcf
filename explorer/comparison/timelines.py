"""Two graphs as one timeline: the first at its start, and the second at its end."""

from collections.abc import Iterator

from explorer.analysis.verification.feeds import checked_feeds, opposite
from explorer.analysis.verification.original import Original
from explorer.comparison import interfaces
from explorer.comparison.edits import edits_of
from explorer.comparison.grafting import Grafts
from explorer.comparison.pairing import pair_scopes
from explorer.comparison.pairs import Pairs
from explorer.comparison.signatures import results
from explorer.comparison.steps import ForeignSteps
from explorer.errors import ExplorerError, ModelError
from explorer.ir import Graph
from explorer.ops import dialect_of
from explorer.ops.propagation import infer_all
from explorer.ops.runtime import Arrays, RuntimeRefusal
from explorer.passes import pipeline
from explorer.progress import progress
from explorer.rewrite.counterpart import Counterpart
from explorer.rewrite.timeline import Timeline
from explorer.wording import printable

_FEWEST_OPS_TO_TELL = 4
_UNRELATED = 0.7
"""Outputs this far apart have no more in common than any two."""


def timeline_between(first: Graph, second: Graph, inputs: Arrays | None) -> Timeline:
    interfaces.require_one_format(first, second)
    interfaces.require_like_subgraphs(first, second)
    _require_valid(first, second)
    second = dialect_of(first).adopt(second)
    timeline = _converted(first, second)
    infer_all(dialect_of(second))
    ends = interfaces.paired_inputs(first.main.inputs, second)
    outputs = interfaces.align_outputs(first, second)
    feeds = None if inputs is None else checked_feeds(first, inputs)
    is_lossy = interfaces.is_lossy(first, second)

    pairs = Pairs(timeline.dialect, dialect_of(second), _working_feeds(Original(timeline, feeds)), is_lossy=is_lossy)
    for old_scope, new_scope in zip(first.scopes[1:], second.scopes[1:], strict=True):
        ends += zip(old_scope.inputs, new_scope.inputs, strict=True)
    for old, new in ends:
        pairs.pair(old, new)
    with progress("Pairing", "op", len(second.ops)) as advance:
        for scopes in zip(first.scopes, second.scopes, strict=True):
            pair_scopes(pairs, *scopes, advance)
    _require_related(pairs)

    grafts, edits = Grafts(pairs), edits_of(pairs)
    is_equal = not timeline.steps and not edits[1:] and not grafts.patch(edits[0]).removed
    notes = tuple(interfaces.notes_on([*ends[: len(first.main.inputs)], *outputs]))
    pairs.evidence.close()
    name = second.name if second.name != first.name else "the second model"
    counterpart = Counterpart(name, feeds, is_lossy, is_equal, notes, pipeline("simplify"))
    timeline.lead_to(counterpart, ForeignSteps(timeline, grafts, edits))
    return timeline


def _require_valid(first: Graph, second: Graph) -> None:
    refusal = _refusal(second)
    if refusal and not refusal.is_unsupported and not _refusal(first):
        title = dialect_of(second).runtime.title
        raise ModelError(
            printable(f"{second.name} is not a valid model, although {first.name} is. {title} says: {refusal}")
        )


def _refusal(graph: Graph) -> RuntimeRefusal | None:
    try:
        dialect_of(graph).runtime.load_as_saved(graph)
    except RuntimeRefusal as refusal:
        return refusal
    return None


def _converted(first: Graph, second: Graph) -> Timeline:
    options = interfaces.conversions(first, second)
    try:
        timeline = Timeline(first, [], options)
        while timeline.extend():
            pass
    except ExplorerError as error:
        raise ExplorerError(
            f"{first.name} cannot be brought to the opset and inputs of {second.name}. {error}"
        ) from None
    return timeline


def _working_feeds(original: Original) -> Iterator[Arrays]:
    """The user's or the first guess, and then some of other lengths if there are any."""
    original.require_fitting_feeds()
    if original.activations:
        yield original.activations.feeds
        yield next(original.feeds_of_other_lengths(), opposite(original.activations.feeds))


def _require_related(pairs: Pairs) -> None:
    first, second = pairs.first.graph, pairs.second.graph
    inner = (value for node in second.ops.values() for value in results(node) if not value.is_output)
    if min(len(first.ops), len(second.ops)) < _FEWEST_OPS_TO_TELL or any(value in pairs.partners for value in inner):
        return
    if all(value in pairs.suspects and pairs.distances[value] > _UNRELATED for value in second.main.outputs):
        raise ExplorerError(
            f"{first.name} and {second.name} have nothing in common: no op of one gives the numbers of an op of the "
            "other, and their outputs are unrelated."
        )
