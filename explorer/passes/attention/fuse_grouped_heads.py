from explorer.ir import shape_text
from explorer.ops import families
from explorer.passes.attention.shapes import NAME_LENGTHS, lengths, require_same, shape_of, target
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op
from explorer.rewrite.pattern import Pattern


def _repeated(name: str) -> Pattern:
    """In groups along a new axis, or else a lone head as it is."""
    copies = op(["Expand", "Tile"], op(families.RESHAPES, name, name=f"{name}_spread"), name=f"{name}_copies")
    return op.Reshape(copies) | op(["Expand", "Tile"], name)


def _repeats_heads(m: Match, name: str, result: Value) -> bool:
    same, heads = m.once(lengths).same, shape_of(getattr(m, name), 4)[1]
    if not (copies := getattr(m, f"{name}_copies")):
        return heads == 1
    (batch, _, *rest), wanted = getattr(m, name).shape, shape_of(result, 4)
    spread, grouped = shape_of(getattr(m, f"{name}_spread").output), shape_of(copies.output, 5)
    is_broadcast = copies.kind == "Expand" or same((grouped[0], *grouped[3:]), (batch, *rest))
    is_by_head = same((*grouped[:2], *grouped[3:]), (wanted[0], heads, *wanted[2:]))
    return same(spread, (batch, heads, 1, *rest)) and is_broadcast and is_by_head


def _is_complete(m: Match, source: Value, result: Value) -> bool:
    """Whether heads are all that the copies add."""
    return m.once(lengths).same(*((shape[0], *shape[2:]) for shape in (shape_of(source), shape_of(result, 4))))


class FuseGroupedHeads(Pass):
    """Attention lets several query heads share one head of keys and values, so those need not be copied.

    Attention(Q, repeat(K, n), repeat(V, n)) = Attention(Q, K, V)
    """

    pattern = op.Attention(
        "q",
        _repeated("k"),
        _repeated("v"),
        where=lambda node, _: not any(map(node.input, (4, 5))) and len(node.outputs) == 1,
    )
    example_opset = 23

    @check("Each head is repeated next to itself")
    def repeats_heads(self, m: Match) -> None:
        for name, result in zip("kv", m.root.inputs[1:], strict=False):
            if not _repeats_heads(m, name, result):
                source = getattr(m, name)
                raise Decline(
                    f"{result} {shape_text(result.shape)} is not known to be {source} {shape_text(source.shape)} with "
                    "each head repeated next to itself, which is how Attention shares heads.",
                    blame=result,
                    remedy="" if source.type.static_shape else NAME_LENGTHS,
                )

    @check("Nothing but heads is repeated")
    def repeats_nothing_else(self, m: Match) -> str:
        """Exporters expand the keys to lengths that they take from another layer. Then a smaller Expand stays."""
        keys, values = m.root.inputs[1:3]
        is_broadcast = (m.k_copies or keys.producer).kind == "Expand" and m.k.shape[3] == shape_of(keys, 4)[3]
        for source, result in ((m.v, values),) if is_broadcast else ((m.k, keys), (m.v, values)):
            if not _is_complete(m, source, result):
                reason = f"{result} {shape_text(result.shape)} may repeat {source} along other axes than its heads."
                raise Decline(reason, blame=result, remedy="" if source.type.static_shape else NAME_LENGTHS)
        return "" if _is_complete(m, m.k, keys) else f"{m.k} might be broadcast to the length of {m.v}, and still is."

    @check("K and V have as many heads")
    def has_same_heads(self, m: Match) -> None:
        require_same(m, "their number of heads", m.k, m.v, 1)

    def rewrite(self, m: Match, out: Builder) -> Value:
        k = m.k
        if not _is_complete(m, k, m.root.inputs[1]):
            k = out.op("Expand", k, target(out, (m.v, 0), 1, (m.v, 2), 1), name="keys")
        return out.update(m.root, m.q, k, m.v, *m.root.inputs[3:], q_num_heads=None, kv_num_heads=None)

    def describe(self, m: Match) -> str:
        return f"{m.root} shares each head of {m.k} and {m.v} among its queries itself, so no copies are needed."

    def terms(self, m: Match) -> dict[str, Value]:
        copies = {"repeat(K)": m.root.inputs[1], "repeat(V)": m.root.inputs[2]}
        mask = {"mask": m.root.inputs[3]} if m.root.input(3) else {}
        return {"Q": m.q, "K": m.k, "V": m.v, **mask, **copies, "Attention": m.root.output}

    def example(self, g: Sketch) -> str:
        def repeated(name: str) -> str:
            return g.Reshape(g.Expand(g.Unsqueeze(g.input(1, 2, 3, 4, name=name), [2]), [1, 2, 3, 3, 4]), [1, 6, 3, 4])

        return g.Attention(g.input(1, 6, 3, 4, name="Q"), repeated("K"), repeated("V"))
