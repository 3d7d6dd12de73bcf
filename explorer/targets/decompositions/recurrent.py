"""Recurrent layers, unrolled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from explorer.rewrite import Builder, Decline, Match, Sketch, Value, check, op
from explorer.targets.decompositions.base import OfFloats, int64, lengths_of

_MOST_STEPS = 256
_INITIAL_STATES = 5
"""The slot of the first."""
_PEEPHOLES = 7

State = tuple[Value, ...]


class _Weights(NamedTuple):
    """Of one direction, as a MatMul takes them, with the gates side by side."""

    input: np.ndarray
    hidden: np.ndarray
    input_bias: np.ndarray
    hidden_bias: np.ndarray


Cell = Callable[[Value, State], State]
"""From the input's share of the gates and the old state to the new one, which starts with the output."""


def _dense(out: Builder, weight: np.ndarray, bias: np.ndarray, name: str) -> Callable[[Value], Value]:
    stored, shift = out.constant(weight, name=name), out.constant(bias, name=f"{name}_bias")
    return lambda x: out.op("Add", out.op("MatMul", x, stored), shift)


def _parts(out: Builder, gates: Value, *sizes: int) -> list[Value]:
    return out.op_with_outputs(len(sizes), "Split", gates, list(sizes), axis=1)


def _rnn(_: Match, out: Builder, weights: _Weights) -> Cell:
    recurrence = _dense(out, weights.hidden, weights.hidden_bias, "recurrence")
    return lambda given, state: (out.op("Tanh", out.op("Add", given, recurrence(state[0]))),)


def _lstm(_: Match, out: Builder, weights: _Weights) -> Cell:
    size, recurrence = len(weights.hidden), _dense(out, weights.hidden, weights.hidden_bias, "recurrence")

    def cell(given: Value, state: State) -> State:
        gates, candidate = _parts(out, out.op("Add", given, recurrence(state[0])), 3 * size, size)
        admit, emit, keep = _parts(out, out.op("Sigmoid", gates), size, size, size)
        memory = out.op("Add", out.op("Mul", keep, state[1]), out.op("Mul", admit, out.op("Tanh", candidate)))
        return out.op("Mul", emit, out.op("Tanh", memory), name="hidden"), memory

    return cell


def _gru(m: Match, out: Builder, weights: _Weights) -> Cell:
    size = len(weights.hidden)
    for_gates = _dense(out, weights.hidden[:, :-size], weights.hidden_bias[:-size], "gates")
    for_candidate = _dense(out, weights.hidden[:, -size:], weights.hidden_bias[-size:], "candidate")

    def cell(given: Value, state: State) -> State:
        (hidden,), (gates, candidate) = state, _parts(out, given, 2 * size, size)
        keep, reset = _parts(out, out.op("Sigmoid", out.op("Add", gates, for_gates(hidden))), size, size)
        if m.root.attributes.get("linear_before_reset"):
            recalled = out.op("Mul", reset, for_candidate(hidden))
        else:
            recalled = for_candidate(out.op("Mul", reset, hidden))
        fresh = out.op("Mul", out.op("Sub", 1.0, keep), out.op("Tanh", out.op("Add", candidate, recalled)))
        return (out.op("Add", fresh, out.op("Mul", keep, hidden), name="hidden"),)

    return cell


_CELLS = {"RNN": _rnn, "LSTM": _lstm, "GRU": _gru}
_ACTIVATIONS = {"RNN": ("Tanh",), "LSTM": ("Sigmoid", "Tanh", "Tanh"), "GRU": ("Sigmoid", "Tanh")}


def _weights(m: Match, direction: int) -> _Weights:
    own, bias = m.weight.array[direction], m.root.input(3)
    biases = bias.array[direction].reshape(2, -1) if bias else np.zeros((2, len(own)), own.dtype)
    return _Weights(own.T, m.recurrence.array[direction].T, *biases)


def _initial_state(m: Match, out: Builder, direction: int) -> State:
    def part(given: Value | None) -> Value:
        if given:
            return out.op("Squeeze", out.op("Slice", given, [direction], [direction + 1], [0]), [0])
        shape = *lengths_of(m.x, [1]), m.recurrence.array.shape[-1]
        return out.constant(np.zeros(shape, m.x.dtype), name="zeros")

    return tuple(part(m.root.input(_INITIAL_STATES + slot)) for slot in range(2 if m.root.kind == "LSTM" else 1))


class UnrollRecurrent(OfFloats):
    """An LSTM, GRU or RNN over a known number of time steps is its cell, written out once for each.

        hₜ = cell(xₜ @ W + hₜ₋₁ @ R + b)

    The products with W do not depend on each other, so one MatMul does them all.
    """

    pattern = op(_CELLS, "x", "weight", "recurrence")

    @check("Its cell is the standard one")
    def is_standard(self, m: Match) -> None:
        given, usual = m.root.attributes, _ACTIVATIONS[m.root.kind]
        has_options = any(given.get(name) for name in ("clip", "input_forget", "layout"))
        if has_options or given.get("activations", usual) not in (usual, usual * 2) or m.root.input(_PEEPHOLES):
            reason = f"{m.root} has other activations, a clip, peepholes, coupled gates or the batch first."
            raise Decline(reason, blame=m.root)
        for value in filter(None, [m.weight, m.recurrence, m.root.input(3)]):
            if not value.is_constant:
                raise Decline(f"{m.root} takes weights from {value}, computed at run time.", blame=value)

    @check(f"Every sequence has the same known length, of at most {_MOST_STEPS}")
    def has_known_length(self, m: Match) -> str:
        (steps,), lengths = lengths_of(m.x, [0]), m.root.input(4)
        if lengths and not (lengths.is_constant and (lengths.array == steps).all()):
            raise Decline(f"{m.root} stops each sequence at its length in {lengths}.", blame=lengths)
        if not 0 < steps <= _MOST_STEPS:
            raise Decline(f"{m.root} has {steps:,} time steps.", blame=m.x)
        return f"It is {steps}."

    def rewrite(self, m: Match, out: Builder) -> list[Value | None]:
        def stacked(values: list[Value], axis: int) -> Value:
            return out.op("Concat", *(out.op("Unsqueeze", each, [axis]) for each in values), axis=axis)

        (steps,), sequences, last_states = lengths_of(m.x, [0]), [], []
        for direction in range(len(m.weight.array)):
            weights, state, outputs = _weights(m, direction), _initial_state(m, out, direction), {}
            cell, given = _CELLS[m.root.kind](m, out, weights), _dense(out, weights.input, weights.input_bias, "w")(m.x)
            is_reversed = direction == 1 or m.root.attributes.get("direction") == "reverse"
            for time in range(steps)[:: -1 if is_reversed else 1]:
                state = cell(out.op("Gather", given, int64(time), axis=0, name=f"at_{time}"), state)
                outputs[time] = state[0]
            sequences.append(stacked([outputs[time] for time in range(steps)], 0))
            last_states.append(state)
        results = stacked(sequences, 1), *(stacked(list(each), 0) for each in zip(*last_states, strict=True))
        return [new if old.uses else None for old, new in zip(m.root.outputs, results, strict=False)]

    def describe(self, m: Match) -> str:
        return f"{m.root} is written out for each of its {lengths_of(m.x, [0])[0]} time steps."

    def example(self, g: Sketch) -> str:
        return g.RNN(g.input(2, 1, 3), g.weight(1, 4, 3), g.weight(1, 4, 4, name="r"), hidden_size=4)
