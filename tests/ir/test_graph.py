from operator import attrgetter

import numpy as np

from explorer.ir import Patch, ValueType
from explorer.ir.patch import net_change
from tests.ir.small_graphs import chain, node, snapshot


def without_b(graph):
    a, b, c = (graph.ops[name] for name in "abc")
    return Patch(
        removed=(b,),
        rewired=((c, c.rewired(a.outputs, c.outputs)),),
        merged=((b.output, a.output),),
        retyped=((c.output, c.output.type, ValueType(np.dtype("float32"), (2,))),),
        opsets=(graph.opsets, {"": 2}),
    )


def test_a_graph_indexes_its_nodes_and_values():
    graph = chain("Relu", "Neg")
    a, b = graph.ops.values()
    assert (graph.find("a"), graph.find("b_out"), graph.find("nobody")) == (a, b, None)
    assert (a.output.readers, b.output.readers) == ([b], [])
    assert (a.output.is_output, b.output.is_output) == (False, True)
    assert (graph.main.inputs, graph.main.outputs) == ([a.inputs[0]], [b.output])


def test_a_patch_changes_readers_types_and_opsets():
    graph = chain("Relu", "Identity", "Neg")
    graph.apply(without_b(graph))
    assert graph.ops.keys() == {"a", "c"}
    assert graph.ops["a"].output.readers == [graph.ops["c"]]
    assert ("b_out" in graph.values, graph.values["c_out"].shape, graph.opsets) == (False, (2,), {"": 2})


def test_undo_restores_everything_and_redo_repeats_it():
    graph = chain("Relu", "Identity", "Neg")
    before, patch = snapshot(graph), without_b(graph)
    graph.apply(patch)
    after = snapshot(graph)
    graph.revert(patch)
    assert (snapshot(graph), graph.patches_applied) == (before, 0)
    graph.apply(patch)
    assert snapshot(graph) == after != before
    graph.apply(patch.inverse())
    assert snapshot(graph) == before
    assert patch.inverse().inverse() == patch


def test_undo_takes_two_changes_of_one_type_back_in_turn():
    graph = chain("Relu")
    value, ranked, known = graph.values["a_out"], ValueType(shape=("?",)), ValueType(shape=(3,))
    patch = Patch(retyped=((value, value.type, ranked), (value, ranked, known)))
    graph.apply(patch)
    assert value.shape == (3,)
    graph.revert(patch)
    assert value.shape is None


def test_the_name_of_a_removed_node_stays_taken():
    graph = chain("Relu", "Identity", "Neg")
    graph.apply(without_b(graph))
    assert [graph.is_name_taken(name) for name in ("b", "b_out", "d")] == [True, True, False]


def test_what_was_worked_out_once_is_forgotten_at_a_change():
    graph, calls = chain("Relu", "Identity", "Neg"), []
    work_out, a = calls.append, graph.ops["a"]
    graph.once(work_out, a)
    graph.once(work_out, a)
    assert calls == [a]
    graph.apply(without_b(graph))
    graph.once(work_out, a)
    assert calls == [a, a]


def test_nodes_that_are_alike_follow_patches_and_undo():
    graph, key = chain("Relu", "Neg", "Neg"), attrgetter("kind")
    b, patch = graph.ops["b"], without_b(graph)
    assert graph.first_alike(graph.ops["c"], key) is b
    graph.apply(patch)
    assert set(graph.all_alike(graph.ops["c"], key)) == {graph.ops["c"]}
    graph.revert(patch)
    assert graph.first_alike(graph.ops["c"], key) is b


def test_the_net_change_leaves_out_what_came_and_went_and_names_first_forms():
    graph = chain("Relu", "Identity", "Neg")
    b, c, first = graph.ops["b"], graph.ops["c"], without_b(graph)
    rewired = first.rewired[0][1]
    passing, last = (node("Abs", name, graph.main) for name in ("passing", "last"))
    assert net_change([first]) == ([b], [])
    assert net_change([first, Patch((rewired,), (passing,)), Patch((passing,), (last,))]) == ([b, c], [last])
