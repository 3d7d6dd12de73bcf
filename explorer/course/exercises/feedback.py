"""What an exercise says about an answer."""

from dataclasses import dataclass
from typing import Literal

from explorer.course.drawing import Picture
from explorer.render.markup import tag
from explorer.ui.assets import standalone

_LOOKS = {"right": ("good", "✓ Right."), "wrong": ("bad", "✗ Not yet."), "unsolved": ("", "Your turn.")}


@dataclass(frozen=True, repr=False)
class Feedback:
    status: Literal["right", "wrong", "unsolved"]
    message: str
    pictures: tuple[Picture, ...] = ()

    def __repr__(self) -> str:
        return f"{_LOOKS[self.status][1]} {self.message}"

    def _repr_html_(self) -> str:
        tone, opening = _LOOKS[self.status]
        finding = tag(f"p.heading.finding.{tone}", tag("b", opening), " ", self.message)
        pictures = tag("div.beside", (each.html for each in self.pictures)) if self.pictures else None
        return str(standalone(tag("div.stack", finding, pictures)))


def right(message: str, *pictures: Picture) -> Feedback:
    return Feedback("right", message, pictures)


def wrong(message: str, *pictures: Picture) -> Feedback:
    return Feedback("wrong", message, pictures)


def unsolved(message: str) -> Feedback:
    return Feedback("unsolved", message)


def is_blank(answer: object) -> bool:
    return answer is None or answer is ...
