from explorer.formats.onnx.tensors import TYPE_CODES
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op


class ResolveCastLike(Pass):
    """CastLike reads only the type of its second input. Once that is known it is a Cast, which can fold or vanish.

    CastLike(x, y) = Cast(x, to=type of y)
    """

    pattern = op.CastLike("x", "like")

    @check("The type to cast to is known")
    def has_type(self, m: Match) -> None:
        if m.like.dtype is None:
            raise Decline(f"The type of {m.like} is unknown.", blame=m.like)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return out.op("Cast", m.x, to=TYPE_CODES[m.like.dtype], **m.root.attributes)

    def describe(self, m: Match) -> str:
        return f"{m.root} always casts to {m.like.dtype}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        x = g.input(2, 3)
        return g.Mul(x, g.CastLike(g.constant(2, name="two"), x))
