"""Costs and times in words, for text, cards and the view alike."""

from collections import Counter
from collections.abc import Callable, Iterable

from explorer.analysis.cost import Cost, CostChange
from explorer.analysis.timing import Profile, Timing
from explorer.ir import shape_text
from explorer.wording import byte_size, counted, listed

_MOST_STEPS = 5


def rounded(count: int) -> str:
    for unit, size in (("T", 10**12), ("G", 10**9), ("M", 10**6)):
        if count >= size:
            return f"{count / size:.4g} {unit}"
    return f"{count:,}"


def signed(change: int, spell: Callable[[int], str]) -> str:
    return f"{'−' if change < 0 else '+'}{spell(abs(change))}"


def duration(seconds: float) -> str:
    unit, size = next((each for each in (("s", 1), ("ms", 1e-3)) if seconds >= 0.9995 * each[1]), ("µs", 1e-6))
    return f"{seconds / size:.3g} {unit}"


def cost_rows(cost: Cost) -> list[tuple[str, ...]]:
    """With a head. Past the first step, each figure stands beside the original's."""
    original = cost.meter.original
    measures = [
        ("Multiply-adds", original.macs, cost.macs, rounded),
        ("Parameters", original.parameters, cost.parameters, rounded),
        ("Bytes moved", original.bytes_moved, cost.bytes_moved, byte_size),
        ("Peak activations", original.peak_activation_bytes, cost.peak_activation_bytes, byte_size),
    ]
    if cost.state is None:
        return [("", "As loaded"), *((title, spell(now)) for title, _, now, spell in measures)]
    rows = ((title, spell(then), spell(now), _share(then, now, spell)) for title, then, now, spell in measures)
    return [("", "As loaded", f"After step {cost.state.number:,}", "Change"), *rows]


def _share(then: int, now: int, spell: Callable[[int], str]) -> str:
    if then == now:
        return "none"
    if abs(now - then) * 1000 < then or not then:
        return signed(now - then, spell)
    return f"{now / then - 1:+.1%}".replace("-", "−")


def cost_notes(cost: Cost) -> list[str]:
    """What was assumed, and what is missing."""
    notes = []
    if cost.assumed_shapes:
        shapes = listed(f"{name} {shape_text(shape)}" for name, shape in cost.assumed_shapes.items())
        notes.append(
            f"The model leaves lengths open, so this is for {shapes}. Give inputs or their shapes for other sizes."
        )
    for cause, count in Counter(cost.uncounted.values()).items():
        names = listed(name for name, each in cost.uncounted.items() if each == cause)
        notes.append(f"Not counted: {counted(count, 'op')}, {names}. {cause}.")
    if (before := len(cost.meter.original.uncounted)) != len(cost.uncounted):
        notes.append(f"As loaded, {counted(before, 'op')} could not be counted, so the columns cover different ops.")
    return notes


def largest_changes(original: Cost, changes: Iterable[CostChange]) -> list[CostChange]:
    """By the largest share of any figure of the original."""

    def share(change: CostChange) -> float:
        return max(
            abs(change.macs) / (original.macs or 1),
            abs(change.parameters) / (original.parameters or 1),
            abs(change.bytes_moved) / (original.bytes_moved or 1),
        )

    return sorted(filter(share, changes), key=share, reverse=True)[:_MOST_STEPS]


def change_text(change: CostChange) -> str:
    parts = [
        f"{signed(amount, spell)} {noun.removesuffix('s') if abs(amount) == 1 else noun}"
        for amount, spell, noun in (
            (change.macs, rounded, "multiply-adds"),
            (change.bytes_moved, byte_size, "moved"),
            (change.parameters, rounded, "parameters"),
        )
        if amount
    ]
    return ", ".join(parts if change.is_complete else [*parts, "some ops not counted"]) or "no change in cost"


def timing_text(timing: Timing) -> str:
    times = f"{duration(timing.before)} → {duration(timing.after)}"
    noise = f"±{duration(timing.noise)}"
    if timing.status == "within noise":
        return f"{times}, no difference beyond the noise of {noise}"
    factor = max(timing.before, timing.after) / min(timing.before, timing.after)
    return f"{times}, {factor:.2f} times as {'fast' if timing.status == 'faster' else 'slow'} (noise {noise})"


def gain_text(timing: Timing) -> str:
    if timing.status == "within noise":
        return f"within ±{duration(timing.noise)}"
    sign = "−" if timing.status == "faster" else "+"
    return f"{sign}{duration(abs(timing.after - timing.before))} ±{duration(timing.noise)}"


def modes(profile: Profile) -> list[tuple[str, Profile]]:
    if profile.unoptimized is None:
        return [(f"{profile.runtime}, its own optimisations off", profile)]
    return [(f"{profile.runtime}, its own optimisations on", profile), *modes(profile.unoptimized)]


def main_cause(profile: Profile) -> str:
    """The turn of a pass that made most of the difference, with the ops that it took away or brought."""
    if profile.status == "within noise":
        return ""
    row = max(profile.passes, key=lambda each: (each.after - each.before) / (profile.after - profile.before))
    if row.status != profile.status:
        return "No single pass stands out from the noise."
    removed = Counter(node.op_type for step in row.steps for node in step.removed)
    added = Counter(node.op_type for step in row.steps for node in step.added)
    verb, ops = ("removed", removed - added) if profile.status == "faster" else ("added", added - removed)
    counts = listed((f"{count:,} {op}" for op, count in ops.most_common()), most=8)
    where = f"{row.pass_name} ({step_range(row.steps[0].number, row.steps[-1].number)})"
    return f"The largest part comes from {where}{f', which {verb} {counts}' if ops else ''}."


def step_range(first: int, last: int) -> str:
    return f"step {first:,}" if first == last else f"steps {first:,}–{last:,}"
