from onnx import ModelProto, helper

from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op


class InlineFunction(Pass):
    """A call of one of the model's own functions stands for the ops in it, and only those can be rewritten.

    f(x) = g(h(x)), where the model defines f(a) as g(h(a))
    """

    pattern = op(None, where=lambda node, dialect: node.domain and dialect.is_call(node))
    accepts_calls = True

    @check("The function's ops can stand in the graph")
    def can_stand_alone(self, m: Match) -> None:
        m.dialect.require_inlinable(m.root)

    def rewrite(self, m: Match, out: Builder) -> list[Value | None]:
        results = m.dialect.expand_call(out, m.root)
        for old, new in zip(m.root.outputs, results, strict=True):
            if new and old.type.contradicts(new.type):
                raise Decline(f"The function gives {new.type}, and the file declares {old} as {old.type}.", blame=old)
        return results

    def describe(self, m: Match) -> str:
        return f"{m.root} calls a function that the model defines, so the ops of that function can stand in its place."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.declare(g.op("Silu", g.Neg(g.input(2, 3)), domain="local"), 2, 3)

    def example_model(self) -> ModelProto:
        model = super().example_model()
        assert isinstance(model, ModelProto)
        body = [helper.make_node("Sigmoid", ["a"], ["gate"]), helper.make_node("Mul", ["a", "gate"], ["b"])]
        model.functions.append(helper.make_function("local", "Silu", ["a"], ["b"], body, model.opset_import[:1]))
        return model
