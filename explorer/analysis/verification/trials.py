"""Tests one claim by running both of its sides on the same inputs."""

import math
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from explorer.analysis.verification.activation_cache import Activations
from explorer.analysis.verification.claims import Claim
from explorer.analysis.verification.obstacles import custom_cause, first_custom, first_random
from explorer.analysis.verification.original import Original
from explorer.analysis.verification.probes import Probes, every_row, table_rows
from explorer.analysis.verification.program import CannotRun, Swamped, are_tensors
from explorer.analysis.verification.results import Sample
from explorer.analysis.verification.seeding import Layout, Seeder, long_lengths, refilled
from explorer.analysis.verification.sides import Finding, Sides
from explorer.analysis.verification.tolerance import Difference
from explorer.analysis.verification.traits import sizing_values
from explorer.ir import Graph, Node, Value, ValueType, is_float
from explorer.ir.types import ANY_LENGTH
from explorer.ops import dialect_of, families
from explorer.ops.runtime import Arrays

_SPREADS = (3.0, 0.01, 30.0)
"""Of seeded floats: across the kinks of activations, so small that biases stand out, and past every clip."""
_HALF_PRECISION_SPREADS = (3.0, 0.25)
_LARGE = 200_000
_MOST_ELEMENTS_AT_OTHER_LENGTHS = 2**22
_MOST_TURNS = 1000
_ROWS_AT_ONCE = 2048
_MOST_LOOKUPS = 2**16
_FEW = 64
_SAFE_WHEN_EMPTY = families.MOVEMENT | families.ELEMENTWISE | {"ReduceMean", "LayerNormalization"}

Passed = dict[Hashable, list[tuple[int, Difference]]]
"""How the seeded trials of earlier claims came out, with the place of each tensor among the claim's pairs."""


class Trials:
    def __init__(self, claim: Claim, original: Original, passed: Passed) -> None:
        self._claim = claim
        self._original = original
        self._sides = Sides(claim, original.pool)
        self._passed = passed
        self._starts_from_real = False
        """Whether the seeded trials kept some real numbers, since not all inputs could be made up."""
        self._ops = [*claim.before.ops.values(), *claim.after.ops.values()]

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def findings(self) -> list[Finding]:
        """They end at the first mismatch. Raises `CannotRun` unless the trials show something."""
        dialect = dialect_of(self._claim.after)
        if random := first_random(dialect, self._ops):
            raise CannotRun(f"{random} draws random numbers", is_unsupported=True)
        found: list[Finding] = []
        try:
            for finding in self._all():
                if finding.difference.mismatch:
                    return [*found, finding]
                found.append(finding._replace(inputs={}) if found else finding)  # The inputs of all would fill memory.
            # Small seeded numbers are often swamped, which is no matter. Real activations must not be.
            telling = [finding for finding in found if not finding.difference.is_swamped]
            if found and (not telling or any(each.is_real and each.difference.is_swamped for each in found)):
                cause = f"rounding alone moves {found[0].tensor} so far that an error would not show"
                raise Swamped(cause, is_unsupported=False)
            if not found:
                raise self._sides.failure
        except CannotRun:
            if custom := first_custom(dialect, self._ops):
                raise CannotRun(custom_cause(custom), is_unsupported=True) from None
            raise
        return telling

    def sample(self) -> Sample:
        """The first result of both sides, on the first inputs that they take. Raises `CannotRun` if there are none."""
        claim, sides = self._claim, self._sides
        if random := first_random(dialect_of(claim.after), self._ops):
            raise CannotRun(f"{random} draws random numbers", is_unsupported=True)
        arrays = self._real_inputs(self._original.activations)
        expected = None if arrays is None else sides.expected(arrays)
        is_real = expected is not None
        if arrays is None or expected is None:
            seeded = self._first_fit(Seeder(claim.inputs, claim.before, self._free, self._random), None)
            if seeded is None or self._has_tied_inputs():
                raise sides.failure
            _, arrays, expected = seeded
        old, new = claim.pairs[0]
        before, after = expected[old], sides.actual(arrays)[new]
        if not isinstance(before, np.ndarray) or not isinstance(after, np.ndarray):
            raise CannotRun(f"{old} is not a tensor", is_unsupported=True)
        return Sample(old, before, after, is_real)

    def _all(self) -> Iterator[Finding]:
        claim, sides = self._claim, self._sides
        real = self._real_inputs(self._original.activations)
        expected = None if real is None else sides.expected(real)
        if real is None or expected is None or self._is_doomed({**real, **expected}):
            yield from self._seeded(None)
            return
        is_shown = False
        for finding in sides.compared(real, expected, is_real=True):
            is_shown = True
            yield finding
        if not claim.inputs or _may_never_end(claim.before):
            return
        if self._has_tied_inputs():
            others = map(self._real_inputs, self._original.other_activations)
            yield from self._tried(each for each in others if each is not None)
        else:
            yield from self._seeded_once(real) if is_shown else self._seeded(real)

    def _seeded_once(self, real: Arrays) -> Iterator[Finding]:
        """A claim of the same structure would draw the same numbers and get the same results."""
        structure, olds = self._sides.structure(), [old for old, _ in self._claim.pairs]
        if structure is None or not are_tensors(real):
            yield from self._seeded(real)
            return
        names = [value.name for value in self._claim.inputs]
        by_shapes = (structure, *((names.index(name), each.dtype, each.shape) for name, each in real.items()))
        by_numbers = all(map(_is_few, real.values())) and (by_shapes, *(each.tobytes() for each in real.values()))
        if (passed := self._passed.get(by_shapes, self._passed.get(by_numbers))) is not None:
            yield from (Finding(olds[place], found, False, {}) for place, found in passed)
            return
        results = []
        for finding in self._seeded(real):
            results.append((olds.index(finding.tensor), finding.difference))
            yield finding  # Nobody asks for more after a mismatch.
        if key := by_numbers if self._starts_from_real else by_shapes:
            self._passed[key] = results

    def _seeded(self, real: Arrays | None) -> Iterator[Finding]:
        claim, sides = self._claim, self._sides
        seeder = Seeder(claim.inputs, claim.before, self._free, self._random)
        template = real
        if (real is None or all(map(self._can_be_made_up, claim.inputs))) and (first := self._first_fit(seeder, real)):
            layout, template, expected = first
            yield from sides.compared(template, expected)
            yield from self._at_other_lengths(seeder, layout)
        self._starts_from_real = template is real
        if template:
            yield from self._with_other_numbers(template, is_seeded=template is not real)
            yield from self._on_every_row(template)

    def _tried(self, trials: Iterable[Arrays], *, is_probe: bool = False) -> Iterator[Finding]:
        for arrays in trials:
            if (expected := self._sides.expected(arrays)) is not None:
                yield from self._sides.compared(arrays, expected, is_probe=is_probe)

    def _real_inputs(self, activations: Activations | None) -> Arrays | None:
        if activations is None:
            return None if self._claim.lead_in else {}
        try:
            arrays = self._original.lead_ins(activations).inputs_of(self._claim)
        except CannotRun:
            return None
        # float32 may have stood in for an op before the step, and the step's own ops need not suffer for that.
        wide = {value.name for value in self._claim.inputs if value.dtype == np.float64}
        return arrays and {name: np.asarray(a, np.float64) if name in wide else a for name, a in arrays.items()}

    def _is_doomed(self, real: Arrays) -> bool:
        """Whether the original fails further on, as the pass foresaw that it would with such lengths."""
        activations = self._original.activations
        return not _keeps_ties(self._claim.tied, real) and bool(activations and self._original.fault(activations))

    def _has_tied_inputs(self) -> bool:
        """An input that only the new side reads is tied to the others in a way that seeded values would not keep."""
        return any(value.name not in self._claim.before.values and not _is_known(value) for value in self._claim.inputs)

    @cached_property
    def _free(self) -> list[str]:
        """The inputs that may hold any numbers."""
        sizing = sizing_values([self._claim.before, self._claim.after])
        return [value.name for value in self._claim.inputs if value.name not in sizing and value.type.contents is None]

    def _can_be_made_up(self, value: Value) -> bool:
        """Whether a made-up array is sure to be one that the model could produce."""
        is_data = value.name in self._free or _is_known(value) or (value.rank or 0) > 1 or self._rows(value)
        return value.dtype is not None and bool(is_data)

    def _first_fit(self, seeder: Seeder, real: Arrays | None) -> tuple[Layout, Arrays, Arrays] | None:
        for layout in seeder.guesses(real):
            arrays = seeder.arrays(layout)
            if arrays is not None and (expected := self._expected_as_typed(arrays)) is not None:
                return layout, arrays, expected
            if self._sides.failure.is_unsupported:
                break
        return None

    def _expected_as_typed(self, arrays: Arrays) -> Arrays | None:
        """Guessed lengths count only if they give the shapes that the pass was promised."""
        expected, values = self._sides.expected(arrays), self._claim.before.values
        is_guess = any(value.type.static_shape is None for value in self._claim.inputs)
        if expected and is_guess and not all(_fits(array, values[name].type) for name, array in expected.items()):
            return None
        return expected if expected and _keeps_ties(self._claim.tied, {**arrays, **expected}) else None

    def _at_other_lengths(self, seeder: Seeder, layout: Layout) -> Iterator[Finding]:
        claim = self._claim
        long = long_lengths([claim.before, claim.after]) if claim.traits.sees_positions and layout.lengths else []
        with_empty = bool(long) and all(map(_is_safe_when_empty, self._ops))
        emptied = layout.lengths.keys() - claim.never_zero if with_empty else ()
        for other in seeder.variations(layout, long, emptied):
            arrays = seeder.arrays(other, _MOST_ELEMENTS_AT_OTHER_LENGTHS)
            if arrays is not None and (expected := self._expected_as_typed(arrays)) is not None:
                yield from self._sides.compared(arrays, expected)

    def _with_other_numbers(self, template: Arrays, *, is_seeded: bool) -> Iterator[Finding]:
        traits, probes = self._claim.traits, Probes(self._claim, template, self._free, self._random)
        is_large = sum(getattr(each, "size", 0) for each in template.values()) > _LARGE
        is_half = self._sides.precision.is_half
        spreads = list(_HALF_PRECISION_SPREADS if is_half else _SPREADS)
        if is_large and not (is_half or traits.clamps):
            spreads.pop()
        if traits.clamps and not is_half:  # Past a bound that arithmetic stands in front of.
            spreads.append(min(1000 * max(probes.largest_constant(), 1), 1e9))
        if any(is_float(getattr(template[name], "dtype", None)) for name in self._free):
            yield from self._tried(refilled(template, self._free, each, self._random) for each in spreads[is_seeded:])
        yield from self._tried(probes.signs())
        if traits.sees_positions:
            yield from self._tried(probes.ends())
        if not traits.is_linear:
            yield from self._tried(probes.landmarks(), is_probe=True)
            yield from self._tried(probes.sunk_biases(), is_probe=True)
        if not traits.is_linear or traits.has_delicate_shift:
            yield from self._tried(probes.fills(), is_probe=True)

    def _on_every_row(self, template: Arrays) -> Iterator[Finding]:
        for value in self._claim.inputs:
            rows, shape = self._rows(value), getattr(template[value.name], "shape", ())
            if not rows or not math.prod(shape):
                continue
            # Many indices at once are only a short cut, as the pass may rely on their shape.
            stretched = (*(1 for _ in shape[1:]), min(rows, _ROWS_AT_ONCE))
            shortcut = list(self._tried(every_row(template, value.name, rows, stretched)))
            if shortcut and not any(finding.difference.mismatch for finding in shortcut):
                continue
            if rows > _MOST_LOOKUPS * math.prod(shape):
                raise CannotRun(f"{value} looks up too few of {rows:,} rows at a time", is_unsupported=False)
            yield from self._tried(every_row(template, value.name, rows, shape))

    def _rows(self, value: Value) -> int | None:
        indices = self._claim.before.values.get(value.name)
        is_open = indices and indices.type.contents is None and indices.dtype is not None and indices.dtype.kind == "i"
        return table_rows(indices) if indices and is_open else None


def _is_few(array: np.ndarray) -> bool:
    return array.size <= _FEW and array.dtype.kind != "O"


def _is_safe_when_empty(node: Node) -> bool:
    """Other kernels may crash the process. onnxruntime's Concat leaves garbage where an empty part does not fit."""
    if node.kind == "Concat":
        axis = node.attributes.get("axis", 0)
        shapes = [value.shape for value in node.inputs]
        return all(shapes) and len({(*each[:axis], *each[axis:][1:]) for each in shapes if each}) == 1
    return node.kind in _SAFE_WHEN_EMPTY


def _may_never_end(part: Graph) -> bool:
    """On other numbers, only a loop with a small fixed number of turns is sure to."""
    counts = (loop.input(0) for loop in part.by_kind["Loop"])
    is_bounded = all(count and count.is_constant and (count.array <= _MOST_TURNS).all() for count in counts)
    return bool(part.by_kind["WHILE"]) or not is_bounded


def _is_known(value: Value) -> bool:
    return value.type.contents is not None and None not in value.type.contents


def _keeps_ties(values: Iterable[Value], arrays: Arrays) -> bool:
    """A mask or a table that is too long widens the old side's result, on which the ops after it would fail."""
    axes = {pair for v in values for pair in zip(v.shape or (), np.shape(arrays[v.name]), strict=False)}
    symbols = [dim for dim, _ in axes if isinstance(dim, str) and dim != ANY_LENGTH]
    return len(symbols) == len(set(symbols)) and all(dim == n for dim, n in axes if isinstance(dim, int))


def _fits(array: Any, type: ValueType) -> bool:
    return not isinstance(array, np.ndarray) or not type.contradicts(ValueType(None, array.shape))
