from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op


class RemoveDropout(Pass):
    """At inference, or with a ratio of 0, Dropout drops nothing.

    Dropout(x, training_mode=false) = x
    """

    pattern = op.Dropout("x")

    @check("It is in inference mode, or its ratio is 0")
    def is_inference(self, m: Match) -> None:
        if m.dialect.is_random(m.root):
            mode = m.root.inputs[2]
            seen = "is in training mode" if mode.is_constant else f"may be in training mode, as {mode} decides"
            raise Decline(
                f"{m.root} {seen}, and then drops at random.", blame=mode, remedy="Export in evaluation mode."
            )

    @check("Nothing reads the mask")
    def has_unread_mask(self, m: Match) -> None:
        for mask in m.root.outputs[1:]:
            if mask.uses:
                raise Decline(f"The mask {mask} of {m.root} is still used.", blame=mask)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.x

    def describe(self, m: Match) -> str:
        ratio = m.root.input(1)
        has_zero_ratio = ratio and ratio.is_constant and not ratio.array.any()
        return f"{m.root} does nothing {'with a ratio of 0' if has_zero_ratio else 'at inference'}."

    def example(self, g: Sketch) -> str:
        return g.Sigmoid(g.Dropout(g.Relu(g.input(2, 3))))
