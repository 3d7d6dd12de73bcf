from explorer.ir import OUTPUT, shape_text
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.passes.attention.shapes import lengths, require_same, shape_of
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op
from explorer.rewrite.pattern import Pattern


def _appended(name: str) -> Pattern:
    return op.Concat(
        f"past_{name}", name, axis=2, name=f"all_{name}", shared=True, where=lambda node, _: len(node.inputs) == 2
    )


def _has_no_cache(node: Node, _: object) -> bool:
    return node.inputs[0].rank == 4 and not any(map(node.input, (4, 5, 6))) and len(node.outputs) == 1


class FuseKvCache(Pass):
    """Attention can append new keys and values to those of earlier calls itself, and hand on the result.

    Attention(Q, past_K ‖ K, past_V ‖ V) = Attention(Q, K, V, past_K, past_V)
    """

    pattern = op.Attention("q", _appended("k"), _appended("v"), where=_has_no_cache)
    example_opset = 23

    @check("The op does not mask by position")
    def is_not_causal(self, m: Match) -> None:
        for name, off in {"is_causal": 0, "left_window_size": -1, "right_window_size": -1}.items():
            if m.root.attributes.get(name, off) != off:
                reason = f"{m.root} has {name} set, and with a cache it would count the queries from the cache's end."
                raise Decline(reason, blame=m.root)

    @check("There are as many new keys as new values, and at least one")
    def has_same_lengths(self, m: Match) -> None:
        require_same(m, "their length", m.k, m.v, 2)
        if not m.once(lengths).is_positive(shape_of(m.k)[2]):
            reason = f"{m.k} {shape_text(m.k.shape)} may be empty, and onnxruntime's Attention needs a new key."
            raise Decline(reason, blame=m.k, remedy=FIX_INPUT_SHAPES)

    @check("Nothing needs the longer cache before Attention has run")
    def comes_first(self, m: Match) -> None:
        for concat in (m.all_k, m.all_v):
            if concat.scope is not m.root.scope:
                raise Decline(f"{concat} is outside the subgraph of {m.root}.", blame=concat)
            for use in concat.output.uses:
                is_later = use.kind == OUTPUT or (use.scope is m.root.scope and use.order > m.root.order)
                if not is_later and (use is not m.root or use.inputs.count(concat.output) > 1):
                    raise Decline(f"{use} reads the result of {concat} before {m.root} could give it.", blame=use)

    def rewrite(self, m: Match, out: Builder) -> Value:
        inputs = m.q, m.k, m.v, m.root.input(3), m.past_k, m.past_v
        result, all_k, all_v = out.op_with_outputs(3, "Attention", *inputs, name="cached", **m.root.attributes)
        out.replace(m.all_k, all_k)
        out.replace(m.all_v, all_v)
        return result

    def describe(self, m: Match) -> str:
        return f"{m.root} appends to the cache in {m.past_k} and {m.past_v} itself, in place of two Concats."

    def example(self, g: Sketch) -> list[str]:
        k, v = (
            g.Concat(g.input(1, 2, "past", 4, name=f"past_{name}"), g.input(1, 2, 1, 4, name=name), axis=2)
            for name in "KV"
        )
        return [g.Attention(g.input(1, 2, 1, 4, name="Q"), k, v), k, v]
