from explorer.rewrite import Builder, Const, Decline, Match, Pass, Sketch, Value, check, op


def branch(m: Match) -> str:
    return "then_branch" if m.condition.array.item() else "else_branch"


class InlineIf(Pass):
    """An If whose condition is constant always takes the same branch, so that branch can stand in its place.

    If(true, then, else) = then
    """

    pattern = op.If(Const("condition"))

    @check("The condition is one truth value")
    def has_one_condition(self, m: Match) -> str:
        if m.condition.tensor.size != 1:
            raise Decline(f"{m.condition} is {m.condition.type}, and If takes one element.", blame=m.condition)
        return f"It is {bool(m.condition.array.item())}."

    @check("The branch gives what the If is declared to give")
    def has_fitting_results(self, m: Match) -> None:
        results = m.root.attributes[branch(m)].outputs
        if len(results) != len(m.root.outputs) or any(
            result.type.contradicts(value.type) for result, value in zip(results, m.root.outputs, strict=True)
        ):
            raise Decline(f"The results of the {branch(m)} of {m.root} do not fit its outputs.", blame=m.root)

    def rewrite(self, m: Match, out: Builder) -> list[Value]:
        return out.inline(m.root.attributes[branch(m)])

    def describe(self, m: Match) -> str:
        return f"{m.root} always takes its {branch(m).replace('_', ' ')}, so the other one goes."

    def example(self, g: Sketch) -> str:
        x = g.input(2, 3)
        branches = {"then_branch": g.body(lambda: g.Relu(x)), "else_branch": g.body(lambda: g.Neg(x))}
        return g.Sigmoid(g.If(g.constant(True, name="always"), **branches))
