"""A random graph, an optimised and renamed copy of it, and that copy with one fault."""

import numpy as np

import explorer
from tests.comparison.support import by_onnxruntime, copied, graphs, op_types, renamed, with_weight
from tests.random_graphs.cases import random_case
from tests.random_graphs.comparison import mismatch
from tests.support import saved

_MISTAKEN_FOR = {"Add": "Sub", "Sub": "Add", "Mul": "Add", "Relu": "Abs", "Tanh": "Sigmoid", "Sigmoid": "Tanh"}


def _other_op(_, node):
    node.op_type, was = _MISTAKEN_FOR.get(node.op_type, node.op_type), node.op_type
    return node.op_type != was


def _swapped(_, node):
    node.input.reverse()
    return node.op_type in ("Sub", "Div")


_FAULTS = [
    lambda model, node: with_weight(model, node, 1, lambda weight: weight * 1.05),
    lambda model, node: with_weight(model, node, 2, np.zeros_like),
    _other_op,
    _swapped,
]


def _with_a_fault(case, right, random):
    count = sum(len(graph.node) for graph in graphs(right.graph))
    for choice in random.permutation(count * len(_FAULTS))[:30]:
        wrong = copied(right)
        node = [node for graph in graphs(wrong.graph) for node in graph.node][choice // len(_FAULTS)]
        if _FAULTS[choice % len(_FAULTS)](wrong, node) and " has " in (mismatch(case, wrong) or ""):
            return wrong, node.name
    return None, None


def trial(seed):
    """Asserts what must hold of both pairs. Gives how many steps are blamed for the fault, or None if none shows."""
    case, random = random_case(seed, is_tame=True), np.random.default_rng(seed)
    case, feed = case._replace(feeds=case.feeds[:1]), case.feeds[0]
    theirs = by_onnxruntime(case.model) if seed % 2 else None
    right = renamed(theirs if theirs and not mismatch(case, theirs) else saved(explorer.load(case.model).run()))
    ex = explorer.compare(case.model, right, inputs=feed).run()
    assert op_types(saved(ex)) == op_types(right)
    result = ex.verify()
    assert result.status != "differs", result.summary
    assert not mismatch(case, saved(ex.goto(len(ex.steps) // 2)))

    wrong, culprit = _with_a_fault(case, right, random)
    if wrong is None:
        return None
    ex = explorer.compare(case.model, wrong, inputs=feed).run()
    assert op_types(saved(ex)) == op_types(wrong)
    result = ex.verify()
    steps = [step for step, each in zip(ex.steps, result.steps, strict=True) if each.status == "differs"]
    assert result.status == "differs", result.summary
    for step in reversed(steps or [result.step]):
        ex.skip(step)
    assert not mismatch(case, saved(ex.run())), f"skipping does not undo the fault in {culprit}"
    return len(steps) or 1
