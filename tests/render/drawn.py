"""Reads a diagram back from its SVG alone."""

from typing import NamedTuple
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


class Drawn(NamedTuple):
    name: str
    twin: str
    classes: set
    texts: list
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self):
        return self.x + self.width / 2, self.y + self.height / 2

    def overlaps(self, other):
        (ax, ay), (bx, by) = self.centre, other.centre
        return abs(ax - bx) < (self.width + other.width) / 2 and abs(ay - by) < (self.height + other.height) / 2


def root(diagram):
    return ElementTree.fromstring(diagram.svg())


def boxes(diagram):
    return list(_boxes(root(diagram), 0, 0))


def _boxes(element, x, y):
    across, down = map(float, element.get("transform", "translate(0 0)")[10:-1].split())
    x, y, classes = x + across, y + down, set(element.get("class", "").split())
    if "node" in classes:
        plate = next(each for each in element.findall(f"{SVG}rect") if each.get("x") is None)
        size = float(plate.get("width")), float(plate.get("height"))
        texts = [each.text for each in element.iter(f"{SVG}text")]
        yield Drawn(element.get("data-name"), element.get("data-twin"), classes, texts, x, y, *size)
    for child in element:
        yield from _boxes(child, x, y)


def named(diagram, *classes):
    """The names of the boxes that have all these classes."""
    return {box.name for box in boxes(diagram) if box.classes >= set(classes)}


def box(diagram, name):
    (found,) = (each for each in boxes(diagram) if each.name == name and "stub" not in each.classes)
    return found


def words(diagram):
    return " ".join(each.text for each in root(diagram).iter(f"{SVG}text"))


def assert_tidy(diagram):
    drawn = boxes(diagram)
    for index, each in enumerate(drawn):
        assert 0 <= each.x <= diagram.width - each.width, each
        assert 0 <= each.y <= diagram.height - each.height, each
        assert not [other.name for other in drawn[:index] if each.overlaps(other)], each
