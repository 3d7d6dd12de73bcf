"""Tests one claim by running both of its sides on the same inputs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from explorer.analysis.verification.claims import Claim
from explorer.analysis.verification.excerpt import copy_of
from explorer.analysis.verification.nudging import ATTEMPTS, nudge_weights, nudged_arrays
from explorer.analysis.verification.obstacles import custom_cause, first_custom, first_random
from explorer.analysis.verification.original import Original
from explorer.analysis.verification.program import Arrays, CannotRun, Program
from explorer.analysis.verification.rounding import FLOAT32, Difference, Precision, difference
from explorer.analysis.verification.seeding import from_types, is_elementwise, refilled
from explorer.ir import Graph, ValueType, is_float
from explorer.ops import dialect_of

_SPREADS = (3.0, 0.01, 30.0)
"""Of seeded floats: across the kinks of activations, so small that biases stand out, and past every clip."""
_HALF_PRECISION_SPREADS = (3.0, 0.25)
_LARGE = 200_000


class Finding(NamedTuple):
    """How one tensor came out, on real activations or on seeded values."""

    tensor: str
    difference: Difference
    is_real: bool


class Trials:
    def __init__(self, claim: Claim, original: Original) -> None:
        self._claim = claim
        self._original = original
        self._before, self._after = Program(claim.before), Program(claim.after)
        self._random = np.random.default_rng(0)
        self._failure = CannotRun("no inputs could be made up for it", is_unsupported=False)

    def findings(self) -> list[Finding]:
        """They end at the first mismatch. Raises `CannotRun` if no trial said anything."""
        dialect = dialect_of(self._claim.after)
        ops = [*self._claim.before.ops.values(), *self._claim.after.ops.values()]
        if random := first_random(dialect, ops):
            raise CannotRun(f"{random} draws random numbers", is_unsupported=True)
        found = []
        try:
            for finding in self._all():
                found.append(finding)
                if finding.difference.mismatch:
                    break
            if not found:
                raise self._failure
        except CannotRun:
            if custom := first_custom(dialect, ops):
                raise CannotRun(custom_cause(custom), is_unsupported=True) from None
            raise
        return found

    def _all(self) -> Iterator[Finding]:
        claim = self._claim
        real = self._real_inputs()
        expected = None if real is None else self._expected(real)
        if real is not None and expected is not None:
            yield from self._compared(real, expected, is_real=True)
            # An input that only the new side reads is tied to the others in a way that seeded values would not keep.
            if not claim.inputs or len(claim.inputs) > len(self._before.inputs):
                return
            if claim.before.by_kind["Loop"] or claim.before.by_kind["WHILE"]:  # On other numbers it may never end.
                return
        template = real if expected is not None else None
        is_typed = all(_is_fully_typed(value.type, claim.before) for value in claim.inputs)
        spreads = list(_SPREADS if self._precision.epsilon < 1e-4 else _HALF_PRECISION_SPREADS)
        if (is_typed or template is None) and (made_up := self._made_up()):
            template = made_up[0]
            yield from self._compared(*made_up, is_real=False)
            spreads.pop(0)
        if template and any(is_float(getattr(each, "dtype", None)) for each in template.values()):
            is_large = sum(getattr(each, "size", 0) for each in template.values()) > _LARGE
            for spread in spreads[: -1 if is_large else None]:
                arrays = refilled(template, spread, self._random)
                if (expected := self._expected(arrays)) is not None:
                    yield from self._compared(arrays, expected, is_real=False)

    def _real_inputs(self) -> Arrays | None:
        if self._claim.lead_in is None:
            return {}
        lead_in = Program(self._claim.lead_in)
        try:
            return lead_in.run(self._original.real(value.name for value in lead_in.inputs))
        except CannotRun:
            return None

    def _made_up(self) -> tuple[Arrays, Arrays] | None:
        """The first seeded inputs on which the old side runs. Guessed lengths must give the shapes promised."""
        values = self._claim.before.values
        is_guess = any(value.type.static_shape is None for value in self._claim.inputs)
        for arrays in from_types(self._claim.inputs, self._claim.before, self._random):
            expected = self._expected(arrays)
            fits = (_fits(array, values[name].type) for name, array in (expected or {}).items())
            if expected is not None and (not is_guess or all(fits)):
                return arrays, expected
            if self._failure.is_unsupported:
                break
        return None

    def _expected(self, arrays: Arrays) -> Arrays | None:
        try:
            return self._before.run(arrays)
        except CannotRun as failure:
            self._failure = failure
            return None

    def _compared(self, arrays: Arrays, expected: Arrays, *, is_real: bool) -> Iterator[Finding]:
        try:
            actual = self._after.run(arrays)
        except CannotRun as failure:
            if failure.is_unsupported:
                raise
            mismatch = f"can no longer be computed. {failure}"
            yield Finding(self._claim.pairs[0][0], Difference(None, None, mismatch), is_real)
            return
        nudged = cache(partial(self._nudged, arrays))
        for old, new in self._claim.pairs:
            found = difference(
                expected[old],
                actual[new],
                self._precision_of(expected[old], actual[new]),
                lambda old=old: [each[old] for each in nudged()],  # type: ignore[misc]
                is_quantized=self._claim.before.values[old].type.quantization is not None,
                only_where_finite=not is_real,
            )
            if found.is_drowned:
                cause = f"rounding alone moves {old} so far that an error would not show"
                self._failure = CannotRun(cause, is_unsupported=False)
            elif found.mismatch or not self._claim.inputs or _holds_numbers(expected[old]):
                yield Finding(old, found, is_real)
            else:
                self._failure = CannotRun(f"{old} was NaN or infinite on every input tried", is_unsupported=False)

    @cached_property
    def _precision(self) -> Precision:
        """The old side sets it, so that a pass cannot loosen its own test by narrowing a type."""
        return Precision.of(self._claim.before.values.values())

    def _precision_of(self, *results: Any) -> Precision:
        """float32 may have stood in for a float64 kernel that the runtime lacks."""
        was_narrowed = any(getattr(each, "dtype", None) == np.float32 for each in results)
        return max(self._precision, FLOAT32) if was_narrowed else self._precision

    @cached_property
    def _nudged_programs(self) -> list[Program]:
        return [Program(nudge_weights(copy_of(self._claim.before), attempt)) for attempt in ATTEMPTS]

    def _nudged(self, arrays: Arrays) -> list[Arrays]:
        results: list[Arrays] = []
        for attempt, program in zip(ATTEMPTS, self._nudged_programs, strict=True):
            try:
                results.append(program.run(nudged_arrays(arrays, attempt)))
            except CannotRun:
                break
        return results


def _is_fully_typed(type: ValueType, part: Graph) -> bool:
    """Whether a made-up array is sure to be one that the model could produce. Unknown integers may be shapes."""
    if type.dtype is None or type.shape is None:
        return False
    is_known = type.contents is not None and None not in type.contents
    is_index = type.dtype.kind == "i" and type.dtype.itemsize >= 4 and len(type.shape) <= 1
    return is_known or not is_index or is_elementwise(part)


def _fits(array: Any, type: ValueType) -> bool:
    return not isinstance(array, np.ndarray) or not type.contradicts(ValueType(None, array.shape))


def _holds_numbers(array: Any) -> bool:
    return not is_float(getattr(array, "dtype", None)) or not array.size or bool(np.isfinite(array).any())
