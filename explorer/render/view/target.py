"""The ops that a target lacks, as a countdown, as marks and as a list."""

from collections.abc import Sequence

from explorer.formats.mixed import is_converted
from explorer.render.messages import Frame, Lacking, LackingOps, Member
from explorer.render.view.matches import Register
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Verdict


def lacking_count(timeline: Timeline) -> int:
    return sum(map(timeline.legality.lacks, timeline.graph.ops.values())) if timeline.legality else 0


def countdown_data(timeline: Timeline) -> Frame:
    graph = timeline.graph
    transposes = sum(map(is_converted, graph.by_kind.get("Transpose", ()))) if graph.destination else 0
    return {"lacking": lacking_count(timeline), "transposes": transposes}


def lacking_marks(timeline: Timeline) -> dict[str, str]:
    return {node.name: "unsupported" for node in (timeline.legality.lacking() if timeline.legality else ())}


def lacking_data(verdicts: Sequence[Verdict], transposes: Sequence[Verdict], register: Register, most: int) -> Lacking:
    """By op and cause. Those that will stay come first."""

    def member(verdict: Verdict) -> Member:
        return {"id": register(verdict), "label": str(verdict.node), "reason": verdict.reason}

    groups: dict[tuple[str, str, str, bool], list[Verdict]] = {}
    for verdict in verdicts:
        timeline = verdict.moment.timeline
        will_go = verdict.status == "ready" or bool(timeline.history.next_remover(verdict.node.name, timeline.position))
        groups.setdefault((verdict.node.op_type, verdict.pass_name, verdict.cause, will_go), []).append(verdict)
    ops: list[LackingOps] = [
        {"op": op, "pass": name, "willGo": will_go, "count": len(group), "members": list(map(member, group[:most]))}
        for (op, name, _, will_go), group in groups.items()
    ]
    return {
        "ops": sorted(ops, key=lambda each: (each["willGo"], -each["count"])),
        "transposes": {"count": len(transposes), "members": list(map(member, transposes[:most]))},
    }
