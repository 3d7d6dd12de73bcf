"""Results as the JSON that the command line prints. docs/command-line.md describes it.

Within one format version, fields may be added, but none is removed, renamed or given another meaning.
"""

import json
import math
from collections.abc import Iterable
from typing import Any

from explorer.analysis.cost import Cost
from explorer.analysis.losses import ranked_losses
from explorer.analysis.timing import Profile, Timing
from explorer.analysis.verification import Comparison, Verification
from explorer.ir import Node, Value
from explorer.render.totals import op_counts
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Check, Verdict

FORMAT_VERSION = 1

Record = dict[str, Any]


def as_json(record: Record) -> str:
    """Strict JSON in ASCII, so that it survives any terminal and any parser."""
    return json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2, allow_nan=False)


def run_record(timeline: Timeline) -> Record:
    """What has happened up to the cursor."""
    counts = sorted(op_counts(timeline).items())
    return {
        "format": timeline.graph.format,
        "passes": [judge.name for judge in timeline.judges],
        "nodes": {"before": timeline.original_op_counts.total(), "after": len(timeline.graph.ops)},
        "ops": {op: {"before": before, "after": after} for op, (before, after) in counts},
        "steps": [_step_record(step) for step in timeline.steps[: timeline.position]],
    }


def comparison_record(timeline: Timeline, verification: Verification) -> Record:
    """Of two models, with the cursor at the second."""
    assert timeline.counterpart
    return {
        "equal": timeline.counterpart.is_equal,
        "lossy": timeline.counterpart.is_lossy,
        **run_record(timeline),
        "verification": verification_record(verification),
        "losses": [{"step": each.step.number, "error": _finite(each.error)} for each in ranked_losses(timeline.steps)],
    }


def _step_record(step: Step) -> Record:
    return {
        "number": step.number,
        "pass_name": step.pass_name,
        "match_count": step.match_count,
        "summary": step.summary,
        "removed": _node_records(step.removed),
        "added": _node_records(step.added),
    }


def _node_records(nodes: Iterable[Node]) -> list[Record]:
    return [{"name": node.name, "op_type": node.op_type} for node in nodes]


def verdict_record(verdict: Verdict) -> Record:
    return {
        "pass_name": verdict.pass_name,
        "status": verdict.status,
        "nodes": _node_records(verdict.nodes),
        "cause": verdict.cause or None,
        "reason": verdict.reason,
        "checks": [_check_record(check) for check in verdict.checks],
        "step": verdict.step and verdict.step.number,
        "traceback": verdict.traceback or None,
    }


def _check_record(check: Check) -> Record:
    blocker = check.blocker
    is_value = isinstance(blocker, Value) or (blocker and not blocker.is_op)
    return {
        "name": check.name,
        "status": check.status,
        "seen": check.seen or None,
        "remedy": check.remedy or None,
        "blocker": blocker and {"kind": "value" if is_value else "node", "name": blocker.name},
    }


def verification_record(verification: Verification) -> Record:
    return {
        "status": verification.status,
        "summary": verification.summary,
        "step": verification.step and verification.step.number,
        "tensor": verification.tensor,
        "outputs": [_comparison_record(each) for each in verification.outputs],
        "steps": [_comparison_record(each) for each in verification.steps],
        "notes": list(verification.notes),
        "warnings": list(verification.warnings),
    }


def _comparison_record(comparison: Comparison) -> Record:
    return {
        "subject": comparison.subject,
        "status": comparison.status,
        "summary": comparison.summary,
        "error": _finite(comparison.error),
        "tolerance": _finite(comparison.tolerance),
        "tensor": comparison.tensor,
    }


def cost_record(cost: Cost) -> Record:
    return {
        "macs": cost.macs,
        "parameters": cost.parameters,
        "bytes_moved": cost.bytes_moved,
        "peak_activation_bytes": cost.peak_activation_bytes,
        "uncounted": cost.uncounted,
        "assumed_shapes": cost.assumed_shapes,
    }


def profile_record(profile: Profile) -> Record:
    passes = [
        {"pass_name": row.pass_name, "steps": [step.number for step in row.steps], **_timing_record(row)}
        for row in profile.passes
    ]
    return {
        "runtime": profile.runtime,
        **_timing_record(profile),
        "passes": passes,
        "notes": list(profile.notes),
        "unoptimized": profile.unoptimized and profile_record(profile.unoptimized),
    }


def _timing_record(timing: Timing) -> Record:
    return {"before": timing.before, "after": timing.after, "noise": timing.noise, "status": timing.status}


def _finite(number: float | None) -> float | None:
    return float(number) if number is not None and math.isfinite(number) else None
