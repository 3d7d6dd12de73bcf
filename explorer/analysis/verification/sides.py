"""The old and the new side of a claim, run and compared on one set of inputs."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.analysis.verification.activation_cache import Activations, float_types
from explorer.analysis.verification.claims import Claim
from explorer.analysis.verification.nudging import NUDGES, TIE_KEEPING_NUDGES, Nudge
from explorer.analysis.verification.program import CannotRun, Program, RuntimePool
from explorer.analysis.verification.structure import typing_of
from explorer.analysis.verification.subgraph import copy_of, with_further_inputs
from explorer.analysis.verification.tolerance import (
    EXACT,
    FLOAT32,
    NO_RERUNS,
    Difference,
    Reruns,
    difference,
    lost_term,
)
from explorer.analysis.verification.traits import SUMS
from explorer.ir import Graph, in_order, is_float
from explorer.ops.cancellation import LARGE_SHIFT
from explorer.ops.onnx.operands import lacks_a_window
from explorer.ops.runtime import Arrays


class Finding(NamedTuple):
    """How one tensor came out, on real activations or on made-up values."""

    tensor: str
    difference: Difference
    is_real: bool
    inputs: Arrays


class Sides:
    def __init__(self, claim: Claim, pool: RuntimePool) -> None:
        self._claim = claim
        self._before, self._after = Program(claim.before, pool=pool), Program(claim.after, pool=pool)
        self._nudged_programs: dict[Nudge, Program] = {}
        self.precision = claim.precision
        self.failure = CannotRun("no inputs could be made up for it", is_unsupported=False)
        """Why the latest inputs that showed nothing did not."""

    def structure(self) -> Hashable | None:
        """Equal for claims that differ only in the names of their values and lengths. None if that is not certain."""
        claim, before, after = self._claim, self._before.structure, self._after.structure
        if before is None or after is None:
            return None
        paired = (value for old, new in claim.pairs for value in (claim.before.values[old], claim.after.values[new]))
        values = (*claim.before.values.values(), *claim.after.values.values(), *claim.inputs, *paired)
        return before, after, typing_of(values, claim.never_zero), claim.traits, claim.precision

    def expected(self, arrays: Arrays) -> Arrays | None:
        try:
            return self._before.run(arrays)
        except CannotRun as failure:
            self.failure = failure
            return None

    def actual(self, arrays: Arrays) -> Arrays:
        return self._after.run(arrays)

    def compared(
        self, arrays: Arrays, expected: Arrays, *, is_real: bool = False, is_probe: bool = False
    ) -> Iterator[Finding]:
        """A probe is made of the step's own constants, so its ties and cancellations are exact."""
        try:
            actual = self._after.run(arrays)
        except CannotRun as failure:
            if failure.is_unsupported and is_real:
                raise
            if not failure.is_unsupported and (is_real or not self._breaks_a_definition(arrays)):
                mismatch = f"can no longer be computed. {failure}"
                yield Finding(self._claim.pairs[0][0], Difference(None, None, mismatch), is_real, arrays)
            self.failure = failure
            return
        for old, new in self._claim.pairs:
            found = self._difference(arrays, (old, new), expected[old], actual[new], is_real=is_real, is_probe=is_probe)
            if found.mismatch and (
                self._is_undefined(arrays, old) or (not is_real and self._breaks_a_definition(arrays))
            ):
                continue
            if found.mismatch or not self._claim.inputs or _holds_numbers(expected[old]):
                yield Finding(old, found, is_real, arrays)
            else:
                self.failure = CannotRun(f"{old} was NaN or infinite on every input tried", is_unsupported=False)

    def _is_undefined(self, arrays: Arrays, name: str) -> bool:
        """Whether the old side ran only because the runtime checks little about an empty tensor."""
        has_empty = any(getattr(each, "size", 1) == 0 for each in arrays.values())
        return has_empty and Activations(self._claim.before, arrays).computed(name) is None

    def _breaks_a_definition(self, arrays: Arrays) -> bool:
        """Whether the old side ran on shapes that ONNX does not allow and the runtime lets pass."""
        return self._starves_a_pool(arrays) or self._gives_gemm_no_matrix(arrays)

    def _gives_gemm_no_matrix(self, arrays: Arrays) -> bool:
        activations = Activations(self._claim.before, arrays)
        unranked = (gemm.inputs[0] for gemm in self._claim.before.by_kind["Gemm"] if gemm.inputs[0].rank is None)
        return any(np.ndim(activations.computed(value.name)) == 1 for value in unranked)

    def _starves_a_pool(self, arrays: Arrays) -> bool:
        """Whether a length that the model leaves open is shorter than the window of an average."""
        activations = Activations(self._claim.before, arrays)
        pools = (pool for pool in self._claim.before.by_kind["AveragePool"] if not pool.inputs[0].type.static_shape)
        given = ((pool, activations.computed(pool.inputs[0].name)) for pool in pools)
        return any(data is not None and lacks_a_window(pool.attributes, data.shape[2:]) for pool, data in given)

    def _difference(
        self, arrays: Arrays, pair: tuple[str, str], expected: Any, actual: Any, *, is_real: bool, is_probe: bool
    ) -> Difference:
        traits, is_quantized = self._claim.traits, self._claim.before.values[pair[0]].type.quantization is not None
        has_stand_ins = self._has_stand_ins
        if traits.is_unrounded and not has_stand_ins:
            return difference(expected, actual, EXACT, NO_RERUNS, is_quantized=is_quantized)
        precision = max(self.precision, FLOAT32) if has_stand_ins else self.precision
        precision = precision.of_serial_sum(traits.serial_terms)
        if traits.unrolls_gates:
            precision = precision._replace(smallest=precision.share)
        if traits.jumps:
            precision = precision._replace(drift_from="the element")
        # onnxruntime rounds float16 on its way into a body, and not once that is inlined, so no tie there is exact.
        is_tie_exact = not (precision.is_half and any(node.bodies for node in self._claim.before.ops.values()))
        found = difference(
            *(expected, actual, precision),
            self._reruns(arrays, pair, TIE_KEEPING_NUDGES if is_probe and traits.jumps and is_tie_exact else NUDGES),
            is_quantized=is_quantized,
            only_where_finite=not is_real and not self._has_infinite_constant,
        )
        if is_probe and (traits.is_arithmetic or traits.has_delicate_shift) and not found.mismatch:
            reruns = self._reruns(arrays, pair, TIE_KEEPING_NUDGES)
            negligible = self._negligible_loss(arrays, pair[0])
            return lost_term(expected, actual, precision, reruns, negligible, is_guard=traits.must_avoid_zero) or found
        return found

    def _negligible_loss(self, arrays: Arrays, name: str) -> Any:
        """What a layer's bias may lose in the channels whose own shift is of ordinary size, if it is no guard."""
        traits = self._claim.traits
        if traits.is_arithmetic or traits.must_avoid_zero:
            return 0
        zeros = {key: np.zeros_like(each) for key, each in arrays.items() if is_float(getattr(each, "dtype", None))}
        shift = (self.expected({**arrays, **zeros}) or {}).get(name)
        return 0 if shift is None else np.where(np.abs(shift) < LARGE_SHIFT, LARGE_SHIFT * self.precision.epsilon, 0)

    @property
    def _has_stand_ins(self) -> bool:
        return self._before.has_stand_ins or self._after.has_stand_ins

    @cached_property
    def _has_infinite_constant(self) -> bool:
        """Then the infinities in a result are meant, as in a mask."""
        tensors = (node.tensor for node in self._claim.before.walk() if node.tensor and is_float(node.tensor.dtype))
        return any(np.isinf(tensor.array).any() for tensor in tensors if tensor.size == 1)

    def _reruns(self, arrays: Arrays, pair: tuple[str, str], nudges: Sequence[Nudge]) -> Reruns:
        claim = self._claim
        if self._has_stand_ins:
            nudges = [nudge._replace(least_epsilon=FLOAT32.epsilon) for nudge in nudges]

        def nudged() -> Iterator[Any]:
            if self.precision.is_half:
                yield _rounding_after_each_op(claim.before, arrays, pair[0])
            for nudge in nudges:
                if nudge not in self._nudged_programs:
                    self._nudged_programs[nudge] = Program(nudge.weights(copy_of(claim.before)))
                try:
                    yield self._nudged_programs[nudge].run(nudge.arrays(arrays))[pair[0]]
                except CannotRun:
                    return
            if claim.traits.reorders_sum:
                yield from _with_nudged_terms(claim.before, arrays, pair[0])

        def in_float64(side: Graph, name: str) -> Any:
            return Activations(side, arrays, widened=float_types(claim.before)).computed(name)

        return Reruns(
            nudged,
            lambda: in_float64(claim.before, pair[0]),
            lambda: in_float64(claim.after, pair[1]) if claim.traits.has_new_kernel else None,
        )


def _rounding_after_each_op(side: Graph, arrays: Arrays, name: str) -> Any:
    """As the file says. onnxruntime keeps float32 between float16 ops, and so digits that other runtimes lose."""
    activations = Activations(side, arrays)
    for node in in_order(side.main.nodes):
        if node.is_op:
            activations.computed(node.output.name)
    return activations.computed(name)


def _with_nudged_terms(side: Graph, arrays: Arrays, name: str) -> Iterator[Any]:
    """A sum rounds by the size of its terms, even where they are made from integers, which no other nudge moves."""
    activations = Activations(side, arrays)
    for terms in (node.inputs[0] for node in side.main.nodes if node.kind in SUMS):
        with suppress(CannotRun):
            rest = Program(with_further_inputs(side, [terms], [side.values[name]]))
            given = activations.get(value.name for value in rest.inputs)
            if terms.name in given:
                yield from (rest.run(nudge.arrays(given))[name] for nudge in NUDGES)


def _holds_numbers(array: Any) -> bool:
    if not is_float(getattr(array, "dtype", None)) or not array.size:
        return True
    return bool(np.isfinite(array.flat[0]) or np.isfinite(array).any())
