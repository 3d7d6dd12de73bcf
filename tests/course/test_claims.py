"""What the prose and the predictions say is what the controls show."""

import itertools

import ipywidgets
import numpy as np
import pytest

import explorer
from explorer import course
from explorer.testing import assert_pass_is_right
from tests.course.lessons import NUMBERS


def positions(control):
    if isinstance(control, ipywidgets.ToggleButtons):
        return control.options
    return (False, True) if isinstance(control, ipywidgets.Checkbox) else (control.min, control.max)


@pytest.mark.parametrize("number", NUMBERS)
def test_every_control_works_at_its_ends(lesson, number):
    assert lesson(number).panels
    for panel in lesson(number).panels:
        shown = set()
        for values in itertools.product(*map(positions, panel.controls.values())):
            for control, value in zip(panel.controls.values(), values, strict=True):
                control.value = value
            assert not panel.content.startswith('<p class="finding bad"'), (panel.settings, panel.content)
            shown.add(panel.output.value)
        assert len(shown) > 1


def test_tour(lesson):
    tour = lesson(1)
    assert course.run(tour["tiny"](2.0), tour["x"]).tolist() == [[[18, 10]]]
    assert tour["fuse"](1.0)[0].startswith("remove_neutral")
    assert tour["fuse"](0.0)[0].startswith("fuse_conv_mul")
    assert [len(tour["ex"].goto(position).nodes) for position in (0, 5, 11)] == [29, 24, 35]
    assert len(tour["ex"].run().steps) == 11


def test_folding(lesson):
    folding = lesson(2)
    assert len(explorer.load(folding["chain"](), "fold_constants").matches()) == 2
    assert [node.op_type for node in folding["spread"](3)[0].removed] == ["Div"]
    assert [folding["wrap"](b)[0][0].after.item() for b in (27, 28, 100)] == [127, -128, -56]
    assert [folding["grow"](n).status for n in (513, 514)] == ["ready", "declined"]


def test_fusion(lesson):
    fusion = lesson(3)
    assert [each.after.ravel().tolist() for each in fusion["sides"]("after")[1]] == [[2, 4, 30, 40], [2, -10]]
    assert [each.after.ravel().tolist() for each in fusion["sides"]("before")[1]] == [[2, 20, 6, 40]]
    assert repr(fusion["axes"]("2 groups", "before")[1]).endswith("[3.0, 4.0]]")
    assert repr(fusion["axes"]("2 groups", "after")[1]).endswith("[4.0, 4.0]]")
    for layer in ("transposed", "fully connected"):
        assert repr(fusion["axes"](layer, "after")[1]).endswith("[1.0, 2.0, 3.0, 4.0]]")
    assert fusion["axes"]("2 groups", "before")[0].endswith("s[2 × ⌊o/2⌋ + i]")
    for layer, share in {"full 3×3": 145, "1×1": 17, "depthwise 3×3": 10}.items():
        products, _, traffic, _ = fusion["count"](layer)
        assert products.endswith(f"1 multiplication in {share}.") and "50%" in traffic
    assert "channel 1: 100 %, error in channel 2: 100 %" in repr(fusion["quantise"](1000, "tensor")[1])
    assert repr(fusion["quantise"](1000, "channel")[1]) == repr(fusion["quantise"](1, "channel")[1])


def test_back_ends(lesson):
    back_ends = lesson(4)
    assert 0 < float(back_ends["mistype"]()[1].split()[-1].rstrip(".")) < 1e-6
    assert "is not a registered function/op" in back_ends.printed
    flags = itertools.product((False, True), repeat=2)
    results = {each: repr(back_ends["resolve"](*each)[0]).partition("result ")[2] for each in flags}
    assert len(set(results.values())) == 4 and results[False, True].startswith("[[21.0")


def test_average_pool(lesson):
    pools = lesson(5)
    assert pools["layouts"](3).pass_name == "cancel_transposes"
    assert ["SAME gives the same" in pools["trap"](n)[0] for n in (6, 7)] == [False, True]
    assert pools["lowered"].ravel().tolist() == [1.5, 3, 5]


def test_clinic(lesson):
    clinic = lesson(6)
    verdicts = [clinic["length"](shape).status for shape in ("[1]", "[4]", "[4, 1]", "[4, 1, 1]")]
    assert verdicts == ["ready", "declined", "declined", "ready"]
    picture, verdict = clinic["shift"](1)
    assert (
        repr(picture)
        == "shift, then Conv [[23.0, 36.0, 39.0, 42.0, 29.0]] ≠ bias of 30 [[33.0, 36.0, 39.0, 42.0, 39.0]]"
    )
    assert verdict.cause == "The layer reads no padding"


def test_your_own_pass(lesson):
    own = lesson(7)
    assert own["result"].step.number == 2
    assert own["sides"](-1.0)[1].startswith("Declined.")
    first_attempt = own["result"].step.timeline.judges[0].definition
    assert_pass_is_right(first_attempt, own["network"]([2.0, 0.5, 3.0]))


def test_the_real_model_says_why_it_has_no_download_and_goes_on(lesson):
    offline = lesson(8)
    assert "No matching distribution" in offline.printed and "Going on with the built-in" in offline.printed
    assert len(explorer.load(offline["saved"]).nodes) < len(offline["original"].nodes)
    assert offline["ex"].verify({"image": offline["image"]}).ok


def test_whose_bug(lesson):
    bugs = lesson(9)
    assert ["≠" in repr(bugs["hide"](*scale)[0]) for scale in ((1.0, 10.0), (2.0, 2.0), (0.0, 1.0))] == [
        True,
        False,
        True,
    ]
    assert [bugs["inspect"](step)[0].status for step in (1, 2, 3, 4)] == ["same", "same", "same", "differs"]
    assert bugs["repaired"].verify().ok and "repro.py" in bugs.printed
    worst, *others = explorer.compare(bugs["network"](30), bugs["network"](30, quantised=True)).losses()
    assert worst.subject == "MatMul middle" and len(others) == 2 and worst.error > 10 * others[0].error
    assert bugs["mixed"] < bugs["all_int8"] / 5


def test_transformer(lesson):
    inside = lesson(10)
    assert "result [[1.2, 1.6, 0.0, 0.0]" in repr(inside["lookalike"]()[0])
    verdicts = [inside["lookalike"](*choice)[1].status for choice in ((-1, 2.0), (0, 2.0), (-1, 4.0))]
    assert verdicts == ["ready", "declined", "declined"]
    np.testing.assert_allclose(inside["rotated"]([1, 0], 3), [0, 1], atol=1e-9)
    assert {repr(inside["turn"](*places)).partition("product")[2] for places in ((1, 3), (3, 5))} == {" [[0.5]]"}
    assert repr(inside["attend"](0.0)).endswith("[[3.0], [3.0], [3.0]]")
    assert "weights [[1.0, 0.0, 0.0]" in repr(inside["attend"](causal=True))
    sentence, declined = inside["fuse"](18)
    assert sentence == "29 ops become 29." and {each.pass_name for each in declined} == set(inside["PASSES"][1:])
    assert (
        inside["fuse"](23)[1] == "RMSNormalization, MatMul, MatMul, MatMul, RotaryEmbedding, RotaryEmbedding, Attention"
    )
    assert inside["ex"].run().verify().ok


def test_to_a_phone(lesson):
    phone = lesson(11)
    assert [repr(each)[:10] for each in phone["place"](1, 0, 0)] == ["NCHW: at 4", "NHWC: at 1"]
    assert [phone["convert"](step)[0].count("TRANSPOSE") for step in range(5)] == [0, 2, 4, 4, 2]
    assert "TRANSPOSE" not in [node.op_type for node in phone["ex"].nodes]
    assert "CONV_2D → ADD → MUL → MUL → CONV_2D" in phone["chip"](False, True)[0]
    assert [each.node.name for each in phone["chip"](False, False)[1]] == ["act"]
    np.testing.assert_allclose(phone["on_phone"], phone["in_onnx"], atol=1e-5)


@pytest.mark.parametrize("pads", [(0, 0), (1, 1), (0, 2), (2, 1)])
def test_the_drawn_windows_are_the_runtimes(lesson, pads):
    row = np.array([3, 1, 4, 1, 5, 9, 2])
    drawn = [float(each.rpartition("= ")[2]) for each in repr(course.windows(row, 3, 2, pads)).split(", ")]
    computed = course.run(lesson(5)["pool"](7, 3, 2, *pads), row.reshape(1, 1, 1, 7))
    np.testing.assert_allclose(drawn, computed.ravel(), rtol=1e-3)
