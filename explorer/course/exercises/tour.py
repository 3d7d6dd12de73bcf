"""Lower mobile_block, but keep one HardSwish."""

from explorer.api import Explorer, load
from explorer.course.exercises.feedback import Feedback, right, unsolved, wrong
from explorer.examples import example


def check(ex: object) -> Feedback:
    if not isinstance(ex, Explorer):
        return wrong(f"Give the explorer itself, not {type(ex).__name__}.")
    full = load(example("mobile_block"), "lower").run()
    names = {node.name for node in ex.nodes}
    if [step.summary for step in ex.steps] == [step.summary for step in full.steps]:
        return unsolved("Find the step that spells out stem_act in mine.steps, skip it, and run to the end again.")
    if "stem_act" not in names:
        return wrong(
            "HardSwish stem_act is gone. mine.steps counts from 0 and steps from 1, so step n is mine.steps[n - 1]."
        )
    if ex.matches() and {match.node.name for match in ex.matches()} != {"stem_act"}:
        return wrong(f"The cursor is at step {ex.position}, with work left to do. After a skip, run to the end again.")
    if "depthwise_act" in names:
        return wrong("HardSwish depthwise_act is still there too. Skip the one step, and leave the pass switched on.")
    if ex.position != full.position - 1:
        return wrong(f"Your run has {ex.position} steps, and skipping that one alone leaves {full.position - 1}.")
    return right(f"One HardSwish stays, and the other {ex.position} steps were worked out again without it.")
