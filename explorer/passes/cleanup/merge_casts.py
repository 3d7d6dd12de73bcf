import numpy as np

from explorer.ir import is_float
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op


def _is_plain(dtype: np.dtype | None) -> bool:
    return dtype is not None and (dtype.kind in "biu" or is_float(dtype))


def _is_wide_integer(dtype: np.dtype | None) -> bool:
    return dtype is not None and dtype.kind in "iu" and not np.can_cast(dtype, np.int32)


class MergeCasts(Pass):
    """A Cast that only widens loses nothing, so the Cast after it can start from the original.

    Cast(Cast(x, wider), t) = Cast(x, t)
    """

    pattern = op.Cast(op.Cast("x", name="first"))

    @check("The first Cast keeps every number as it is")
    def only_widens(self, m: Match) -> None:
        source, middle, target = m.x.dtype, m.first.output.dtype, m.root.output.dtype
        if not all(map(_is_plain, (source, middle, target))):
            raise Decline(
                f"From {source} through {middle} to {target} is not a cast among plain numbers.", blame=m.first
            )
        if not np.can_cast(source, middle) or (source.kind != "b" and is_float(source) != is_float(middle)):
            raise Decline(f"{m.first} casts {source} to {middle}, which may round, wrap or saturate.", blame=m.first)

    @check("onnxruntime will not skip the Cast before them")
    def keeps_wrapping(self, m: Match) -> None:
        """Even with its optimisations off, it joins a Cast from a float with a narrowing Cast right after it."""
        before, source = m.x.producer, m.x.dtype
        if before.kind != "Cast" or not is_float(before.inputs[0].dtype) or not _is_wide_integer(source):
            return
        casts = [m.root] if source != m.root.output.dtype else [n for n in m.root.output.uses if n.kind == "Cast"]
        for cast in casts:
            target = cast.output.dtype
            if target is not None and target.kind in "iu" and target.itemsize < source.itemsize:
                raise Decline(
                    f"{cast} would follow {before}. onnxruntime then casts the float straight to {target}, and "
                    "numbers from 2³¹ up no longer wrap as they do now.",
                    blame=before,
                )

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.x if m.x.dtype == m.root.output.dtype else out.update(m.root, m.x)

    def describe(self, m: Match) -> str:
        return f"{m.first} only widens {m.x}, so {m.root} can do without it."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Cast(g.Cast(g.input(2, 3, dtype="int32"), to=7), to=1)
