"""What the prose and the predictions say is what the controls show."""

import itertools

import ipywidgets
import numpy as np
import pytest

import explorer
from explorer import course
from explorer.course import running
from explorer.testing import assert_pass_is_right


def positions(control):
    if isinstance(control, ipywidgets.ToggleButtons):
        return control.options
    return (False, True) if isinstance(control, ipywidgets.Checkbox) else (control.min, control.max)


@pytest.mark.parametrize("number", range(1, 9))
def test_every_control_works_at_its_ends(lesson, number, monkeypatch):
    monkeypatch.setattr(running, "_TIMING_SECONDS", 0)
    assert lesson(number).panels
    for panel in lesson(number).panels:
        shown = set()
        for values in itertools.product(*map(positions, panel.controls.values())):
            for control, value in zip(panel.controls.values(), values, strict=True):
                control.value = value
            assert 'class="finding bad"' not in panel.output.value, (panel.settings, panel.content)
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


def test_the_real_model_says_when_it_is_offline_and_goes_on(lesson):
    offline = lesson(8)
    assert "you are offline" in offline.printed and "Going on with the built-in" in offline.printed
    assert len(explorer.load(offline["saved"]).nodes) < len(offline["original"].nodes)
    assert offline["ex"].verify({"image": offline["image"]}).ok


@pytest.mark.parametrize("pads", [(0, 0), (1, 1), (0, 2), (2, 1)])
def test_the_drawn_windows_are_the_runtimes(lesson, pads):
    row = np.array([3, 1, 4, 1, 5, 9, 2])
    drawn = [float(each.rpartition("= ")[2]) for each in repr(course.windows(row, 3, 2, pads)).split(", ")]
    computed = course.run(lesson(5)["pool"](7, 3, 2, *pads), row.reshape(1, 1, 1, 7))
    np.testing.assert_allclose(drawn, computed.ravel(), rtol=1e-3)
