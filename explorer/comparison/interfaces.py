"""Whether two models take and give the same things, and what the first must become for its ops to be comparable."""

from collections.abc import Iterator, Sequence

from explorer.comparison.pairing import handed_on, have_like_ends
from explorer.comparison.pairs import is_converted
from explorer.comparison.signatures import hashable
from explorer.errors import ExplorerError
from explorer.formats.dispatch import FORMAT_TITLES
from explorer.ir import Graph, Patch, Value, ValueType, is_float
from explorer.ops import families
from explorer.ops.onnx.graph_inputs import freeze_inputs
from explorer.rewrite.options import Options
from explorer.wording import counted, listed


def require_one_format(first: Graph, second: Graph) -> None:
    if first.format != second.format:
        a, b = FORMAT_TITLES[first.format], FORMAT_TITLES[second.format]
        raise ExplorerError(f"{first.name} is {a} and {second.name} is {b}. Only two models of one format compare.")


def conversions(first: Graph, second: Graph) -> Options:
    """Those that bring the first model to the second's opset and inputs. The second's defaults may be frozen too."""
    freezes = _defaults(first) != _defaults(second)
    if freezes and (frozen := freeze_inputs(second)):
        second.apply(frozen[0])
    olds = [value for value in first.main.inputs if not (freezes and value.name in _defaults(first))]
    shapes = {old.name: lengths for old, new in paired_inputs(olds, second) if (lengths := _narrower(old, new))}
    opset = second.opsets.get("")
    return Options(opset if opset != first.opsets.get("", opset) else None, freezes, shapes)


def _narrower(old: Value, new: Value) -> list[int | None]:
    """The shape of the new input, if that fixes a length which the old one leaves open."""
    lengths = [length if isinstance(length, int) and length else None for length in new.shape or ()]
    known = [None] * len(lengths) if old.shape is None else old.shape
    return lengths if any(a and not isinstance(b, int) for a, b in zip(lengths, known, strict=True)) else []


def _defaults(graph: Graph) -> dict[str, object]:
    inputs = (value.producer for value in graph.main.inputs)
    return {node.name: hashable(node.attributes["default"]) for node in inputs if "default" in node.attributes}


def paired_inputs(olds: Sequence[Value], second: Graph) -> list[tuple[Value, Value]]:
    """An input that nothing reads may be missing on either side."""
    news = second.main.inputs
    if {value.name for value in olds} != {value.name for value in news} and len(olds) != len(news):
        names = {value.name for value in olds} & {value.name for value in news}
        olds, news = ([value for value in side if value.uses or value.name in names] for side in (olds, news))
    return _paired(olds, news, "input")


def align_outputs(first: Graph, second: Graph) -> list[tuple[Value, Value]]:
    """Puts the second's outputs in the order of the first's."""
    pairs = _paired(first.main.outputs, second.main.outputs, "output")
    (sink,) = second.main.sinks
    second.apply(Patch(rewired=((sink, sink.rewired(tuple(new for _, new in pairs), ())),)))
    if handed_on(first.main) != handed_on(second.main):
        raise ExplorerError("The outputs differ: only one of the models gives an input, or one value twice.")
    return pairs


def _paired(olds: Sequence[Value], news: Sequence[Value], role: str) -> list[tuple[Value, Value]]:
    """By name, and what is then left by position."""
    if len(olds) != len(news):
        raise ExplorerError(
            f"The models have other {role}s. The first has {counted(len(olds), role)} ({listed(olds)}), "
            f"and the second has {len(news)} ({listed(news)})."
        )
    named, old_names = {value.name: value for value in news}, {value.name for value in olds}
    rest = iter([value for value in news if value.name not in old_names])
    pairs = [(old, named.get(old.name) or next(rest)) for old in olds]
    for old, new in pairs:
        is_other_type = is_converted(old, new) and not (_is_real(old) and _is_real(new))
        # An output of another shape is what a wrong step gives, and finding that step is the point.
        if is_other_type or (role == "input" and old.type.contradicts(ValueType(None, new.shape))):
            raise ExplorerError(f"The models have other {role}s. The first has {old!r}, and the second {new!r}.")
    return pairs


def _is_real(value: Value) -> bool:
    return is_float(value.dtype) or value.type.quantization is not None


def require_like_subgraphs(first: Graph, second: Graph) -> None:
    """TFLite calls them by number."""
    scopes = zip(first.scopes[1:], second.scopes[1:], strict=False)
    if len(first.scopes) != len(second.scopes) or not all(have_like_ends(*pair) for pair in scopes):
        raise ExplorerError(
            f"{first.name} has {counted(len(first.scopes), 'subgraph')} and {second.name} has {len(second.scopes)}. "
            "They compare only if they agree in number, and in their inputs and outputs."
        )


def notes_on(pairs: Sequence[tuple[Value, Value]]) -> Iterator[str]:
    """Every graph on the way has the first model's inputs and outputs."""
    if renamed := [f"{new} as {old}" for old, new in pairs if old.name != new.name]:
        yield f"Inputs and outputs were paired by their position, and keep their first names: {listed(renamed)}."
    if converted := [old for old, new in pairs if is_converted(old, new)]:
        yield f"The second model has other types for {listed(converted)}. Here they keep theirs, through a conversion."


def is_lossy(first: Graph, second: Graph) -> bool:
    """Whether the second keeps its numbers in fewer bits."""
    quantizers = [sum(len(graph.by_kind[kind]) for kind in families.QUANTIZERS) for graph in (first, second)]
    return quantizers[1] > quantizers[0] or bool(_narrow_types(second) - _narrow_types(first))


def _narrow_types(graph: Graph) -> set[object]:
    dtypes = {value.dtype for value in graph.values.values() if value.rank != 0}
    return {dtype for dtype in dtypes if dtype is not None and dtype.itemsize <= 2 and dtype.kind != "b"}
