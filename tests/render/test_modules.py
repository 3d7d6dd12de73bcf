"""The graph grouped by module."""

import io
import random
from xml.etree import ElementTree

import onnx
import pygraphviz
import pytest
from PIL import Image

import explorer
from explorer.formats.module_names import modules_of
from explorer.render.diagram import captions
from explorer.render.modules.hierarchy import Hierarchy
from explorer.render.view.module_graphs import ModuleGraph
from tests.view_models import ATTACK, layered

PASSES = ["fuse_conv_mul", "remove_identity"]


def grouped(ex):
    return ModuleGraph(ex.timeline, Hierarchy(ex.timeline))


def boxes(scene):
    for box in scene.boxes.values():
        yield box
        yield from boxes(box.contents) if box.contents else ()


def all_open(graph):
    return graph.diagram(graph.tree.root, graph.tree.parts, {})


def chain(names, reads=None):
    """Ops with these names, each of which reads the one before, or those that `reads` gives."""
    reads = reads or [[index] for index in range(len(names))]
    nodes = [
        onnx.helper.make_node("Sum", [f"v{each}" for each in sources], [f"v{index + 1}"], f"{name}{index}")
        for index, (name, sources) in enumerate(zip(names, reads, strict=True))
    ]
    first, last = ([onnx.helper.make_tensor_value_info(f"v{index}", 1, [2])] for index in (0, len(names)))
    return explorer.load(onnx.helper.make_model(onnx.helper.make_graph(nodes, "chain", first, last)))


@pytest.mark.parametrize("has_metadata", [False, True])
def test_repeated_layers_are_one_stack_that_tells_how_each_has_fared(has_metadata):
    graph = grouped(explorer.load(layered(4, has_metadata=has_metadata), PASSES).run())
    shut = list(boxes(graph.diagram(graph.tree.root, (), {}).scene))
    assert [box.title for box in shut] == ["image", "Tanh", "block.0–3", "Sigmoid", shut[-1].name]
    stack = shut[2]
    assert (stack.summary.repeats, stack.detail) == ("×4", "Class0" if has_metadata else "")
    assert stack.lines == ["block.0 7 → 6 ops", "block.1 8 → 6 ops", "block.2–3 7 → 6 ops each", "-4 Mul, -1 Identity"]
    work = graph.data(graph.tree.root, (), graph.tree.parts["/block.0–3/block.1"], {})["modules"]["chosen"]["passes"]
    assert {each["pass"]: each["matches"] for each in work} == {"fuse_conv_mul": 1, "remove_identity": 1}


def test_shape_arithmetic_is_out_of_the_flow_and_written_on_its_reader():
    graph = grouped(explorer.load(layered()))
    scene = graph.diagram(graph.tree.parts["/block.0–2/block.0"], (), {}).scene
    (shapes,) = (key for key, box in scene.boxes.items() if box.title == "Shape arithmetic")
    assert all(shapes not in link[:2] for link in scene.links)
    assert next(box for box in boxes(scene) if box.title == "Reshape").lines == ["shape [batch_size, 4, 6, 8]"]


def test_a_module_that_is_called_twice_comes_in_two_parts():
    graph = grouped(chain(["/a/"] * 4 + ["/b/"] * 4 + ["/a/"] * 4))
    found = [(box.title, box.detail) for box in boxes(graph.diagram(graph.tree.root, (), {}).scene) if box.summary]
    assert found == [("a", "part 1 of 2"), ("b", ""), ("a", "part 2 of 2")]


def test_wrappers_get_no_box_and_what_lies_between_layers_goes_into_their_stack():
    names = [each for index in range(3) for each in (*[f"/net/body/layer.{index}/"] * 4, "/net/body/")]
    (stack,) = grouped(chain(names)).tree.root.parts
    assert (stack.id, len(stack.ops)) == ("/layer.0–2", 14)


def test_ops_that_have_lost_their_names_are_placed_by_their_weights():
    model = layered()
    for node in model.graph.node:
        node.name = ""
    ex = explorer.load(model)
    paths = grouped(ex).tree.paths
    assert [paths[node][-2].name for node in ex.nodes if node.op_type == "Conv"] == ["block.0", "block.1", "block.2"]


def test_a_model_that_tells_nothing_is_not_grouped():
    assert not Hierarchy(explorer.load(explorer.example("mobile_block")).timeline).is_telling


def test_one_name_with_a_slash_does_not_put_the_whole_model_in_a_box():
    g = explorer.Sketch()
    y = g.Sigmoid(g.Exp(g.Tanh(g.Sin(g.Cos(g.input(3))))), name="save_infer_model/scale_0")
    assert not Hierarchy(explorer.load(g.model(y)).timeline).is_telling


def test_of_the_names_that_tensorflow_joins_the_first_counts():
    (node,) = chain(["net/block_1/Relu6;net/block_0/BiasAdd"]).nodes
    assert [each.name for each in modules_of(node)] == ["net", "block_1"]


@pytest.mark.parametrize("seed", range(12))
def test_every_op_is_drawn_once_however_the_modules_are_tangled(seed):
    draw = random.Random(seed)
    count = draw.choice([20, 60, 200])
    names = ["/".join(["", *draw.choices(["a", "b", "c.0", "c.1"], k=draw.randrange(4)), ""]) for _ in range(count)]
    names = sorted(names) if seed % 2 else names
    ex = chain(names, [{index, draw.randint(max(0, index - 9), index)} for index in range(count)])
    graph = grouped(ex)
    diagram = all_open(graph)
    assert sorted(box.name for box in boxes(diagram.scene) if box.kind == "op") == sorted(n.name for n in ex.nodes)
    assert all(node in graph.tree.holders[node].items for node in ex.nodes)
    assert diagram.svg().count('class="node op') == count


def test_each_export_opens_in_a_real_reader_and_a_name_stays_text():
    attack = ATTACK.replace("/", "").replace(";", "")
    diagram = all_open(grouped(explorer.load(layered(2, attack))))
    assert f"block{attack}.0" in "".join(ElementTree.fromstring(diagram.svg()).itertext())
    assert Image.open(io.BytesIO(diagram.png(1))).size == (diagram.width, diagram.height)
    drawn = pygraphviz.AGraph(diagram.dot())
    (stack,) = drawn.subgraphs()
    assert len(stack.subgraphs()) == 2
    assert drawn.draw(format="plain", prog="dot").decode().count('"Softmax') == 2
    assert diagram.text().count("[Softmax]") == 2


def test_open_lengths_go_by_their_names():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    lengths (float[batch_size, seq] a, float[batch_size, seq] b, float[batch_size, past] c, float[other, 1] d) => (y) {
        sum = Add(a, b)
        joined = Concat<axis = 1>(c, a, a)
        mixed = Add(a, d)
        y = Concat<axis = 1>(sum, joined, mixed)
    }""")
    values = explorer.load(model).timeline.graph.values
    shown = [captions.link_caption(values[name]) for name in ("sum", "joined", "mixed")]
    assert shown == ["batch_size×seq", "batch_size×(2·seq+past)", "?×seq"]


@pytest.mark.parametrize(
    ("op", "shown"),
    [
        ("Conv<pads = [1, 1, 1, 1], strides = [2, 1]>(half, w)", "1×1×h/4×w/2"),
        ('Conv<auto_pad = "SAME_UPPER">(half, w)', "1×1×h/2×w/2"),
        ("Conv<pads = [1, 0, 1, 0]>(half, w)", "1×1×h/2×~w/2"),
        ("ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 1]>(half, w)", "1×1×h×w"),
        ("Resize(half, , scales)", "1×1×2·h×w/4"),
    ],
)
def test_lengths_keep_their_names_through_strides_and_resizes(op, shown):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17]>
    strided (float[1, 1, h, w] x) => (y)
    <float[1, 1, 3, 3] w = {{1, 1, 1, 1, 1, 1, 1, 1, 1}}, float[4] scales = {{1, 1, 4, 0.5}}> {{
        half = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
        y = {op}
    }}""")
    assert captions.link_caption(explorer.load(model).timeline.graph.values["y"]) == shown
