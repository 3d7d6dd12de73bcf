"""The answer for an op that no pass is about."""

from explorer.display import Listing
from explorer.errors import Decline
from explorer.ir import Node
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import NO_PASS, Check, Verdict
from explorer.wording import listed


def unmatched(timeline: Timeline, node: Node) -> Verdict:
    return Verdict(NO_PASS, "skipped", (node,), Listing(_checks(timeline, node)), timeline.now)


def _checks(timeline: Timeline, node: Node) -> list[Check]:
    named, fits = f"A pass has {node.op_type} in its pattern", "Such a pattern fits here, or nearly"
    names = [
        judge.name
        for judge in timeline.judges
        if any(node.kind in (part.kinds or ()) for part in judge.definition.pattern.walk())
    ]
    if names:
        if len(names) > 1:
            others = f"{len(names)} passes have {node.op_type} in their pattern, and none comes near."
        else:
            others = f"Only {names[0]} has {node.op_type} in its pattern, and it does not come near."
        seen = f"No pass is about {node} with these neighbours. {others}"
        return [Check(named, "passed", f"{listed(names, most=len(names))}."), Check(fits, "failed", seen)]
    seen, remedy = f"No pass in the pipeline is about {node.op_type}.", ""
    try:
        timeline.dialect.require_known(node)
    except Decline as decline:
        seen, remedy = f"{seen} {decline.reason}", decline.remedy
    return [Check(named, "failed", seen, remedy), Check(fits, "not reached")]
