"""Name the ops that constant folding leaves."""

import onnx

from explorer.api import load
from explorer.course.exercises.feedback import Feedback, is_blank, right, unsolved, wrong
from explorer.wording import listed


def check(model: onnx.ModelProto, survivors: object) -> Feedback:
    if is_blank(survivors):
        return unsolved("Replace the three dots with the names of the ops that cannot be folded.")
    if not isinstance(survivors, set | list | tuple) or not all(isinstance(each, str) for each in survivors):
        return wrong('Give a set of names, such as {"std", "result"}.')
    ex = load(model, "fold_constants")
    original = {node.name: node for node in ex.nodes}
    if strangers := sorted(set(survivors) - original.keys()):
        return wrong(f"No op is named {strangers[0]!r}. The names are {', '.join(original)}.")
    left = {node.name: node for node in ex.run().nodes}
    if set(survivors) == original.keys() - left.keys():
        return wrong("Those are the ops that fold. Name the ones that are left.")
    declined = {verdict.node.name: verdict.reason for verdict in ex.declined()}
    for name, node in original.items():
        if name in survivors and name not in left:
            return wrong(f"{node} folds: by the time that its turn comes, all that it reads is constant.")
        if name in left and name not in survivors:
            computed = [value.producer for value in left[name].inputs if not value.is_constant]
            sources = listed(each if each.is_op else f"the input {each.name}" for each in computed)
            return wrong(f"{node} stays. {declined.get(name) or f'It reads {sources}, which is never a constant.'}")
    return right(f"{len(original) - len(left)} ops fold, and {len(left)} stay.")
