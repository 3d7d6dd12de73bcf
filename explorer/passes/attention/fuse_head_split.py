import numpy as np

from explorer.ir import Shape, shape_text
from explorer.passes.attention.shapes import lengths, shape_of
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op
from explorer.rewrite.pattern import Pattern

_HEADS_FIRST = (0, 2, 1, 3)


def _split(name: str) -> Pattern:
    return op.Transpose(op.Reshape(name, name=f"split_{name}"), perm=_HEADS_FIRST)


def _heads(m: Match, whole: Value, parts: Value) -> int:
    known = m.once(lengths)
    flat: Shape = shape_of(whole, 3)
    heads = known.simplest(shape_of(parts, 4)[2:3])[0]
    if not known.same(flat[:2], shape_of(parts)[:2]) or not isinstance(heads, int):
        shapes = f"{whole} {shape_text(flat)} and {parts} {shape_text(parts.shape)}"
        raise Decline(f"{shapes} are not known to differ only by a fixed number of heads.", blame=parts)
    return heads


class FuseHeadSplit(Pass):
    """Attention can cut its inputs into heads itself, and put those of its result together again.

    join(Attention(split(Q), split(K), split(V))) = Attention(Q, K, V, q_num_heads, kv_num_heads)
    """

    pattern = op.Reshape(
        op.Transpose(
            op.Attention(*map(_split, "qkv"), name="attention", where=lambda node, _: len(node.outputs) == 1),
            perm=_HEADS_FIRST,
        )
    )
    example_opset = 23

    @check("The reshapes only cut the last axis into heads, and join it again")
    def only_splits(self, m: Match) -> str:
        _heads(m, m.root.output, m.root.inputs[0])
        heads = [_heads(m, getattr(m, name), getattr(m, f"split_{name}").output) for name in "qkv"]
        return f"Q has {heads[0]} heads, and K and V have {heads[1]}."

    @check("onnxruntime runs the result as fast")
    def is_fast(self, m: Match) -> None:
        if m.q.dtype != np.float32:
            reason = f"{m.q} is {m.q.dtype}, and in half precision onnxruntime is faster on heads that are apart."
            raise Decline(reason, blame=m.q)

    def rewrite(self, m: Match, out: Builder) -> Value:
        heads = {"q_num_heads": _heads(m, m.q, m.split_q.output), "kv_num_heads": _heads(m, m.k, m.split_k.output)}
        return out.update(m.attention, m.q, m.k, m.v, *m.attention.inputs[3:], **heads)

    def describe(self, m: Match) -> str:
        return f"{m.attention} splits and joins its heads itself, in place of four Reshapes and four Transposes."

    def terms(self, m: Match) -> dict[str, Value]:
        splits = {f"split({name})": heads for name, heads in zip("QKV", m.attention.inputs, strict=False)}
        mask = {"mask": m.attention.inputs[3]} if m.attention.input(3) else {}
        return {"Q": m.q, "K": m.k, "V": m.v, **mask, **splits, "Attention": m.attention.output, "join": m.root.output}

    def example(self, g: Sketch) -> str:
        heads = (g.Transpose(g.Reshape(g.input(1, 3, 8, name=x), [1, 3, 2, 4]), perm=_HEADS_FIRST) for x in "QKV")
        return g.Reshape(g.Transpose(g.Attention(*heads), perm=_HEADS_FIRST), [1, 3, 8])
