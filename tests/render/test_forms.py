import io
import re
from xml.etree import ElementTree

import pygraphviz
import pytest
from PIL import Image, ImageColor

import explorer
from explorer import Sketch
from explorer.render.diagram import STYLESHEET, side_by_side, step_diagrams
from explorer.render.diagram.lettering import columns
from explorer.render.diagram.theme import COLOURS, FAMILIES, PAINTS, STATES, light
from tests.render.drawn import SVG, assert_tidy, box, named, root

NAMES = [
    'say "hi"',
    "a::b",
    "R&D &amp;",
    "</text><script>",
    "it's\\",
    "\\N",
    "卷积层",
    "one\ntwo",
    "\x1b[31m",
    "[bold]",
]


def pair(name="scale"):
    g = Sketch()
    y = g.Conv(g.input(1, 2, 4, 4, name=f"{name}x"), g.weight(3, 2, 1, 1))
    model = g.model(g.Mul(y, g.weight(3, 1, 1, name=f"{name}s"), name=name))
    return step_diagrams(explorer.load(model, "fuse_conv_mul").step())


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text_in_every_form(name, capfd):
    before, after = pair(name)
    spelled = name.replace("\x1b", "\\x1b")
    assert named(before, "op", "removed") == {spelled}
    assert {each.tag.removeprefix(SVG) for each in root(before).iter()} <= {
        *("svg", "style", "g", "title", "rect", "path", "text")
    }
    spelled = spelled.replace("\n", "\\n")
    assert f"[Mul] {spelled}" in before.text()
    graph = pygraphviz.AGraph(string=before.dot())
    assert (graph.number_of_nodes(), graph.number_of_edges()) == (6, 5)
    assert side_by_side(before, after).png().startswith(b"\x89PNG")
    assert capfd.readouterr() == ("", "")
    laid_out = ElementTree.fromstring(graph.draw(format="svg", prog="dot"))
    assert spelled in [each.text for each in laid_out.iter(f"{SVG}text")]


def test_a_long_name_is_shortened_and_kept_whole_in_a_title():
    name = "/encoder/" * 400 + "last/Mul"
    before, _ = pair(name)
    assert box(before, name).texts[1].endswith("/last/Mul")
    assert f"Mul {name}" in [each.text for each in root(before).iter(f"{SVG}title")]
    assert before.width <= 330
    assert_tidy(before)


def test_wide_characters_keep_the_columns_of_text_in_line():
    lines = side_by_side(*pair("卷积层")).text().splitlines()
    starts = {columns(line[: line.rindex(mark)]) for line in lines for mark in ("AFTER", "~ [Conv]") if mark in line}
    assert len(starts) == 1


def test_text_goes_one_under_the_other_where_it_is_narrow():
    assert re.search(r"^AFTER$", side_by_side(*pair()).text(width=40), re.MULTILINE)


def test_the_png_is_the_same_picture_and_small():
    both = side_by_side(*pair())
    picture = Image.open(io.BytesIO(both.png())).convert("RGB")
    assert picture.size == pytest.approx((2 * both.width, 2 * both.height), abs=2)
    assert picture.getpixel((40, 80)) == (255, 255, 255)
    assert len(both.png()) < 30_000
    conv = box(both._pair[0], "conv")
    alone = Image.open(io.BytesIO(both._pair[0].png())).convert("RGB")
    assert alone.getpixel((2 * (conv.x + conv.width - 10), 2 * (conv.y + 10))) == ImageColor.getrgb(light("layer"))


def test_the_png_has_its_text_and_the_colours_of_its_states():
    before, _ = pair()
    picture = Image.open(io.BytesIO(before.png())).convert("RGB")
    conv = box(before, "conv")
    title = picture.crop((2 * conv.x + 16, 2 * conv.y + 8, 2 * conv.x + 80, 2 * conv.y + 36))
    assert title.convert("L").getextrema()[1] > 240
    colours = {colour for _, colour in picture.getcolors()}
    assert {ImageColor.getrgb(light(state)) for state in ("removed", "changed")} <= colours


def test_the_style_can_be_left_to_the_page():
    before, _ = pair()
    assert STYLESHEET in before.svg()
    assert "<style" not in before.svg(embed_style=False)
    dark = STYLESHEET.partition("[data-theme=dark]")[2]
    assert all(f"{name}:" in dark for name in re.findall(r"var\((--[\w-]+),#", STYLESHEET))


def contrast(first, second):
    def luminance(colour):
        linear = [c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels(colour)]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    def channels(colour):
        return [each / 255 for each in ImageColor.getrgb(colour)]

    return max(luminance(first), luminance(second)) / min(luminance(first), luminance(second))


@pytest.mark.parametrize("theme", [0, 1], ids=["light", "dark"])
def test_text_is_large_and_contrasts_enough(theme):
    assert min(paint.size for paint in PAINTS.values() if paint.size) >= 11
    assert all(contrast("#ffffff", each[theme]) >= 4.5 for each in FAMILIES.values())
    for ground in ("paper", "card", "wash", "parchment"):
        assert contrast(COLOURS["soft"][theme], COLOURS[ground][theme]) >= 4.5
    assert all(contrast(state.colours[theme], COLOURS["paper"][theme]) >= 3 for state in STATES.values())


def test_states_differ_by_more_than_colour():
    signs = [state.sign for state in STATES.values() if state.meaning]
    assert len(set(signs)) == len(signs)
