"""What a run adds up to."""

from collections import Counter

from explorer.rewrite.timeline import Timeline


def op_counts(timeline: Timeline) -> dict[str, tuple[int, int]]:
    """For each type of op, how many the original has and how many there are at the cursor. Greatest loss first."""
    before, after = timeline.original_op_counts, Counter(node.op_type for node in timeline.graph.ops.values())
    return {op: (before[op], after[op]) for op in sorted(before | after, key=lambda op: (after[op] - before[op], op))}


def matches_by_pass(timeline: Timeline) -> Counter[str]:
    """How many matches each pass has taken up to the cursor, in the order that the passes first fired."""
    counts: Counter[str] = Counter()
    for step in timeline.steps[: timeline.position]:
        counts[step.pass_name] += step.match_count
    return counts
