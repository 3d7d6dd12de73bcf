"""Whatever a pass builds, the graph stays whole: the rewrite is either right or refused."""

import random
from dataclasses import replace

import numpy as np
import onnx
import pytest

import explorer
from explorer import BrokenPassWarning, Decline, Pass, check, op
from explorer.formats import read
from explorer.ir import Graph, Patch
from explorer.rewrite.change import Change
from explorer.rewrite.definition import DEFINED
from explorer.rewrite.options import Options
from explorer.rewrite.timeline import Timeline
from tests.invariants import assert_sound
from tests.support import op_counts, rewritten, saved, sketched


def pass_of(pattern, rewrite, **members):
    return type("Planted", (Pass,), {"pattern": pattern, "rewrite": lambda _, m, out: rewrite(m, out), **members})


def refusal(model, definition):
    with pytest.warns(BrokenPassWarning):
        ex = explorer.load(model, definition).run()
    assert saved(ex) == model
    return ex.declined()[0].reason


def find(m, name):
    return m.dialect.graph.ops[name]


def chain(g):
    return g.Neg(g.Relu(g.Exp(g.input(2))))


def branching(g):
    x = g.input(2)
    early = g.Exp(x)
    chosen = g.If(g.input(dtype=bool), then_branch=g.body(lambda: g.Sin(early)), else_branch=g.body(lambda: g.Cos(x)))
    return g.Neg(g.Relu(chosen))


def from_a_new_op(source):
    def rewrite(m, out):
        out.replace(find(m, "exp"), y := out.op("Abs", find(m, source).output))
        return out.op("Tan", y)

    return rewrite


def from_a_later_op(m, out):
    out.replace(find(m, "exp"), find(m, "relu").output)
    return out.op("Tan", m.x)


@pytest.mark.parametrize("build", [chain, branching])
@pytest.mark.parametrize("rewrite", [from_a_new_op("relu"), from_a_later_op])
def test_a_cycle_is_refused(build, rewrite):
    assert "makes a cycle through" in refusal(sketched(build), pass_of(op.Neg("x"), rewrite))


def test_the_readers_of_an_earlier_node_move_behind_what_replaces_it():
    def build(g):
        x = g.input(2)
        early = g.Exp(x)
        branches = {"then_branch": g.body(lambda: g.Sin(early)), "else_branch": g.body(lambda: g.Cos(x))}
        chosen = g.If(g.input(dtype=bool), **branches)
        return g.Relu(chosen), g.Tanh(early), g.Neg(g.Identity(x))

    def rewrite(m, out):
        out.replace(find(m, "exp"), out.op("Exp", m.x))
        return out.op("Mul", m.x, -1)

    ex = rewritten(sketched(build), pass_of(op.Neg("x"), rewrite))
    assert len(ex.steps) == 1
    assert saved(ex.goto(0)) == sketched(build)


def test_a_value_that_took_over_readers_may_then_become_an_output():
    def build(g):
        x = g.input(2)
        g.Exp(x, name="first")
        return g.Relu(g.Exp(x, name="second")), g.Exp(x, name="third")

    def rewrite(m, out):
        out.replace(find(m, "third"), find(m, "first").output)
        return find(m, "first").output

    pattern = op.Exp("x", where=lambda node, _: node.name == "second")
    assert op_counts(rewritten(sketched(build), pass_of(pattern, rewrite))) == {"Exp": 1, "Relu": 1}


def replacing_the_owner(m, out):
    out.replace(m.root.scope.owner, m.x)
    return out.op("Abs", m.x)


@pytest.mark.parametrize(
    ("pattern", "rewrite", "words"),
    [
        (op.Sin("x"), replacing_the_owner, "whose body holds the match"),
        (op.Neg("x"), lambda m, out: out.op("Add", out.update(find(m, "if")), m.x), "in two places"),
        (op.Neg("x"), lambda m, out: [out.inline(find(m, "if").bodies[0]), m.x][1], "in two places"),
        (op.Exp("x"), lambda m, out: out.update(m.x.producer), "copies an op"),
        (op.Neg("x"), lambda m, out: out.replace(m.x, m.x) or m.x, "takes a node"),
        (op.Neg("x"), lambda m, out: out.replace(*m.root.scope.sinks) or m.x, "signature"),
    ],
)
def test_bodies_and_signatures_stay_whole(pattern, rewrite, words):
    assert words in refusal(sketched(branching), pass_of(pattern, rewrite))


def tangle(g, choose):
    values = [g.input(2)]
    flag = g.input(dtype=bool)
    for _ in range(7):
        if choose(range(4)):
            values.append(g.Add(choose(values), choose(values)))
        else:
            branch = lambda: g.body(lambda: g.Sin(g.Add(choose(values), choose(values))))  # noqa: E731
            values.append(g.If(flag, then_branch=branch(), else_branch=branch()))
    return values[-1], values[-3]


@pytest.mark.filterwarnings("ignore::explorer.errors.BrokenPassWarning")
def test_rewrites_at_random_leave_a_valid_model():
    applied = 0
    for seed in range(200):
        choose = random.Random(seed).choice
        model = sketched(lambda g, choose=choose: tangle(g, choose))

        def rewrite(m, out, choose=choose):
            if m.dialect.graph.patches_applied > 3:
                raise Decline("Enough.")
            ops = list(m.dialect.graph.ops.values())
            values = [m.dialect.graph.values["x"], *(node.output for node in ops)]
            for _ in range(2):
                node = choose(ops)
                values.append(out.inline(node.bodies[0])[0] if node.bodies and not choose(range(4)) else values[0])
                values.append(out.update(node) if choose(range(2)) else out.op("Abs", choose(values)))
            for _ in range(choose(range(3))):
                out.replace(choose(ops), choose(values))
            return choose(values)

        ex = explorer.load(model, pass_of(op(None), rewrite)).run()
        applied += len(ex.steps)
        onnx.checker.check_model(saved(ex))
        assert saved(ex.goto(0)) == model
    assert applied > 200


def test_an_unused_copy_of_an_if_keeps_no_branch_alive():
    def rewrite(m, out):
        out.update(m.root)
        return out.op("Abs", find(m, "exp").output)

    ex = explorer.load(sketched(branching), pass_of(op.If("x"), rewrite)).run()
    assert op_counts(ex) == {"Exp": 1, "Abs": 1, "Relu": 1, "Neg": 1}


@pytest.mark.parametrize(
    "definition",
    [
        pass_of(op.Neg("x"), lambda m, out: m.x, holds=check("Never")(lambda _, m: Decline("No."))),
        pass_of(op.Neg("x"), lambda m, out: Decline("No.")),
    ],
)
def test_a_returned_decline_declines(definition):
    ex = explorer.load(sketched(chain), definition).run()
    assert not ex.steps
    assert [(verdict.status, verdict.reason) for verdict in ex.declined()] == [("declined", "No.")]


def test_a_decline_returned_by_where_does_not_match():
    definition = pass_of(op.Neg("x", where=lambda *_: Decline("No.")), lambda m, out: m.x)
    assert not explorer.load(sketched(chain), definition).run().steps


@pytest.mark.parametrize(("result", "words"), [(ValueError("odd"), "ValueError: odd"), (Decline, "class Decline")])
def test_a_returned_error_is_the_passs_mistake(result, words):
    definition = pass_of(op.Neg("x"), lambda m, out: m.x, holds=check("Never")(lambda _, m: result))
    assert words in refusal(sketched(chain), definition)


def test_each_of_many_readers_hears_of_the_others():
    def build(g):
        y = g.MatMul(g.input(2, 4), g.weight(4, 4))
        return [g.Mul(y, np.full(4, 2 + reader, np.float32), name=f"m{reader}") for reader in range(9)]

    reasons = {v.node.name: v.reason for v in explorer.load(sketched(build), "fuse_conv_mul").run().declined()}
    assert "Mul m0, Mul m2, Mul m3 and 5 more" in reasons["m1"]
    assert "Mul m0, Mul m1, Mul m2 and 5 more" in reasons["m8"]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda ops: setattr(ops["exp"], "order", 99), "comes before"),
        (lambda ops: ops["exp"].output.uses.clear(), "does not count as a reader"),
        (lambda ops: setattr(ops["exp"], "name", "relu"), "not its own"),
    ],
)
def test_the_invariants_notice_damage(damage, words):
    graph = explorer.load(sketched(chain)).timeline.graph
    damage(graph.ops)
    with pytest.raises(AssertionError, match=words):
        assert_sound(graph)


def test_a_node_never_changes_once_it_is_in_a_graph(monkeypatch):
    """Undo rests on this."""
    seen, link = {}, Graph._link

    def fields(node):
        return [*(getattr(node, name) for name in node.__slots__), dict(node.attributes)]

    def watched(graph, node):
        seen.setdefault(node, fields(node))
        link(graph, node)

    monkeypatch.setattr(Graph, "_link", watched)
    runs = [(each.example_model(), each, None) for each in explorer.catalogue()]
    runs += [(explorer.example("lite_block"), "lower", None), (explorer.example("mobile_block"), "lower", 13)]
    for model, passes, opset in runs:
        explorer.load(model, passes, opset=opset).run().goto(0).run()
    assert len(seen) > 300
    assert [node for node, first in seen.items() if fields(node) != first] == []


def test_steps_may_come_from_a_source_that_is_no_pass():
    model = sketched(lambda g: g.Identity(g.Sin(g.input(2), name="wave")))

    def by_hand(timeline):
        node = timeline.graph.ops["wave"]
        if node.kind == "Sin":
            patch = Patch((node,), (replace(node, op_type="Cos", kind="Cos", source=None, verbatim=False),))
            yield [Change("by_hand", patch, "A quarter turn.", (node,))]

    ex = explorer.Explorer(Timeline(read(model), [explorer.get_pass("remove_identity")], Options(), by_hand)).run()
    assert [step.pass_name for step in ex.steps] == ["by_hand", "remove_identity"]
    assert ex.verify().step is ex.steps[0]
    assert "A quarter turn." in repr(ex.steps[0])


def test_a_class_that_takes_a_built_in_name_warns_once(monkeypatch):
    monkeypatch.setitem(DEFINED, "merge_clips", DEFINED["merge_clips"])
    with pytest.warns(UserWarning, match="merge_clips is also the name of a built-in pass") as caught:
        for _ in range(2):

            class MergeClips(explorer.Pass):
                pattern = op.Clip("x")

    assert [each.filename for each in caught] == [__file__]
    assert type(explorer.get_pass("merge_clips")) is MergeClips
