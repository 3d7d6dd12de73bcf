import base64
import io
import re

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from explorer.ir import Derivation, Quantization, Tensor
from explorer.render.numbers import figure, tensor_figure
from explorer.render.numbers.grid import MOST_COLUMNS, MOST_IN_ONE_ROW, MOST_ROWS, lay_out
from tests.view_models import diff_of, scaled

random = np.random.default_rng(0)


def workings(html):
    return set(re.findall(r'data-working="([^"]*)"', html))


def heatmaps(html):
    found = re.findall(r'base64,([^"]*)" alt="(\w+) as a heatmap', html)
    return {title: np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGBA")) for data, title in found}


@given(st.lists(st.sampled_from([1, 2, 3, 40, 70]), min_size=1, max_size=3), st.data())
def test_an_outlier_of_either_side_survives_any_choice_of_axes(shape, data):
    sides = [np.full(shape, 0.1, np.float32), np.full(shape, 5, np.float32)]
    place = data.draw(st.integers(0, sides[0].size - 1))
    other, odd = data.draw(st.permutations(sides))
    other[...] = 0
    odd.flat[place] = data.draw(st.sampled_from([-900, 900, np.nan, np.inf]))
    if not np.isfinite(odd.flat[place]):
        odd[np.isfinite(odd)] = 1
    axes = st.none() | st.integers(0, 3)
    grid = lay_out(sides, data.draw(axes), data.draw(axes))
    assert place in grid.elements
    assert len(np.unique(grid.elements)) == grid.elements.size
    height, width = grid.elements.shape
    assert height <= MOST_ROWS
    assert width <= (MOST_IN_ONE_ROW if height == 1 else MOST_COLUMNS)


@pytest.mark.parametrize("axes", [(None, None), (1, None), (0, 2), (3, 1)])
def test_each_cell_reads_out_the_numbers_of_one_real_element(axes):
    weight, scale = random.normal(size=(70, 60, 3, 2)).astype(np.float32), random.normal(size=(70, 1, 1, 1))
    cells = tensor_figure(scaled(weight, scale), *axes)["cells"]
    assert cells["arithmetic"] == "{0} × {1} = {2}"
    for term, array in zip(cells["terms"], (weight, scale, weight * scale), strict=False):
        shown = np.array(term["texts"].replace("−", "-").split(), float).reshape(term["size"])
        wanted = np.broadcast_to(array, weight.shape).flat[cells["elements"]].reshape(cells["size"])
        np.testing.assert_allclose(np.broadcast_to(shown, cells["size"]), wanted, rtol=1e-3)


def test_before_and_after_share_one_scale_on_which_the_sign_is_the_hue():
    weight = np.ones((12, 12, 1, 1), np.float32)
    maps = heatmaps(tensor_figure(scaled(weight, np.array(-4.0)))["html"])
    (red, _, blue, weak), (after_red, _, after_blue, strong) = maps["Before"][0, 0], maps["After"][0, 0]
    assert red > blue
    assert after_blue > after_red
    assert strong / weak == pytest.approx(2, abs=0.15)  # The square root of 4.


def test_a_small_tensor_is_a_table_with_each_elements_arithmetic():
    weight = np.array([[1, 2], [3, 4]], np.float32)
    drawn = tensor_figure(scaled(weight, np.array([[10.0], [-0.5]]), "oi"))
    assert drawn["cells"] is None
    assert workings(drawn["html"]) == {
        *("W′[0,0] = 1 × 10 = 10", "W′[0,1] = 2 × 10 = 20"),
        *("W′[1,0] = 3 × −0.5 = −1.5", "W′[1,1] = 4 × −0.5 = −2"),
    }


def test_a_fold_shows_its_operands_and_its_result():
    a = np.arange(6).reshape(2, 3)
    html = tensor_figure(diff_of(a.T, Derivation("y = Transpose(a)", None, {"a": Tensor.of(a)})))["html"]
    assert re.findall(r"<td[^>]*>(\d)<", html) == list("012345" + "031425")


def test_a_quantised_tensor_shows_stored_and_real_values():
    stored = np.array([[10, -20], [30, 40]], np.int8)
    html = tensor_figure(diff_of(stored, None, Quantization((0.5, 0.1), (2, 0), 1)))["html"]
    assert {"[1,0] = 30, which stands for 14", "[0,1] = −20, which stands for −2"} < workings(html)


def test_a_harmful_fusion_is_warned_of():
    weight, scale = random.normal(size=(16, 8, 1, 1)).astype(np.float32), np.ones((16, 1, 1, 1))
    assert "per-tensor int8" not in tensor_figure(scaled(weight, scale))["html"]
    scale[3] = 2000
    assert "per-tensor int8" in tensor_figure(scaled(weight, scale))["html"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.float32(1.5), ">1.5<"),
        (np.zeros((0, 3)), "empty"),
        (np.array([np.nan, np.inf, -np.inf]), ">−∞<"),
        (np.full((40, 40), np.nan), "1,600"),
        (np.zeros((40, 40)), "Histogram"),
        (np.linspace(-1, 1, 400).reshape(20, 20) * 1.7e308, "1.7e+308"),
        (np.linspace(-1, 1, 400, dtype=np.float32) * np.float32(1e-44), "Histogram"),
        (np.array([2**63 - 1, -1]), ">9223372036854775807<"),
        (np.array([True, False]), ">false<"),
        (np.eye(50, dtype=bool), "heatmap"),
        (np.array([b"<b>", b"\xff"], object), "“&lt;b&gt;”"),
        (np.full((300, 300), b"word", object), "90,000 strings"),
        (np.array([1 + 2j]), "1+2j"),
        (np.array([1.5, -2], ml_dtypes.bfloat16), ">−2<"),
        (np.array([-8, 7], ml_dtypes.int4), ">−8<"),
        (np.full((20, 20), 0.5, ml_dtypes.float8_e4m3fn), ">0.5<"),
    ],
)
def test_every_kind_of_tensor_shows_sensibly(array, text):
    assert text in tensor_figure(diff_of(array))["html"]
    assert text in tensor_figure(diff_of(array, Derivation("", Tensor.of(np.array(array)))))["html"]


def test_a_tensor_past_the_limit_is_described_and_not_read(monkeypatch):
    monkeypatch.setattr(figure, "MOST_ELEMENTS", 10)
    assert "12 elements are too many to draw" in tensor_figure(diff_of(np.zeros(12)))["html"]
