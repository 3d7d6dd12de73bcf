from explorer.ir import shape_text
from explorer.ops import Dialect, families
from explorer.ops.permutations import composed, is_identity
from explorer.passes.growth import require_small_growth
from explorer.passes.layout.elementwise_region import Region, region_before
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op
from explorer.wording import counted, listed


def _meets_transpose(node: Node, dialect: Dialect) -> bool:
    """A quick look through the op before, whoever else reads it, so that a second reader is reported."""
    sources = [*node.inputs[0].producer.inputs, *region_before(node, len(dialect.permutation(node))).sources]
    return any(value.producer.kind == "Transpose" for value in sources)


def region(m: Match) -> Region:
    return region_before(m.root, len(m.dialect.permutation(m.root)))


def _has_no_layout(value: Value) -> bool:
    return value.shape is not None and all(length == 1 for length in value.shape)


def source_orders(m: Match) -> dict[Value, tuple[Value, tuple[int, ...]]]:
    """For each computed value that the ops read: what to transpose instead, and how."""
    order, found = m.dialect.permutation(m.root), {}
    for value in m.once(region).sources:
        if value.is_constant or _has_no_layout(value):
            continue
        if value.producer.kind == "Transpose":
            m.dialect.require_known(value.producer)
            found[value] = value.producer.inputs[0], composed(m.dialect.permutation(value.producer), order)
        elif value.rank == len(order):
            found[value] = value, order
        else:
            raise Decline(f"{value} has shape {shape_text(value.shape)}, so no Transpose brings it along.", blame=value)
    return found


class MoveTransposes(Pass):
    """Elementwise ops do not care about layout, so a Transpose can move up through them to meet the one it undoes.

        transpose(f(transpose(x, p), c), p⁻¹) = f(x, transpose(c, p⁻¹))

    It moves only if fewer transposes are left.
    """

    pattern = op.Transpose(op(families.ELEMENTWISE), where=_meets_transpose)
    accepts_quantized = True

    @check("Fewer transposes are left")
    def saves_transposes(self, m: Match) -> str:
        nodes, orders = m.once(region).nodes, m.once(source_orders)
        for node in nodes:
            m.dialect.require_known(node)
        kept = [value.producer for value in orders if value.producer.kind == "Transpose"]
        going = 1 + sum(all(use in nodes for use in node.output.uses) for node in kept)
        coming = sum(not is_identity(order) for _, order in orders.values())
        if not nodes or coming >= going:
            reason = f"Moving {m.root} up would remove {counted(going, 'Transpose')} and add {coming}."
            raise Decline(reason, blame=m.root)
        return f"{going} go and {coming} come."

    @check("Shared constants are small enough to copy")
    def stays_small(self, m: Match) -> str:
        shared = [v for v in m.once(region).sources if v.is_constant and len(v.uses) > 1]
        return require_small_growth(m, sum(v.tensor.nbytes for v in shared), [], "Transposed copies of constants")

    def includes_activation_of(self, m: Match, node: Node) -> bool:
        return True

    def rewrite(self, m: Match, out: Builder) -> Value:
        order, (nodes, sources), moved = m.dialect.permutation(m.root), m.once(region), {}
        for value, (source, turn) in m.once(source_orders).items():
            moved[value] = source if is_identity(turn) else out.op("Transpose", source, perm=turn, name="moved")
        for value in (each for each in sources if each.is_constant and not _has_no_layout(each)):
            array = value.array.reshape((1,) * (len(order) - value.array.ndim) + value.array.shape)
            moved[value] = out.constant(array.transpose(order), like=value, formula=f"c′ = transpose(c, {list(order)})")
        for node in nodes:
            moved[node.output] = out.update(node, *(moved.get(value, value) for value in node.inputs))
        return moved[m.root.inputs[0]]

    def describe(self, m: Match) -> str:
        return f"{m.root} moves up through {listed(m.once(region).nodes)}, and meets another Transpose there."

    def example(self, g: Sketch) -> str:
        nchw = g.Transpose(g.input(1, 4, 4, 3), perm=[0, 3, 1, 2], name="to_nchw")
        return g.Transpose(g.Relu(g.Add(nchw, g.weight(3, 1, 1, name="c"))), perm=[0, 2, 3, 1], name="to_nhwc")
