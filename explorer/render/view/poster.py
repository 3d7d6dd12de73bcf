"""The still picture that stands for the view where no kernel answers."""

from explorer.render.cards.pictures import image
from explorer.render.diagram import Diagram, SideBySide, side_by_side, step_diagrams
from explorer.render.markup import Html, tag
from explorer.render.view.stage import opening_diagram
from explorer.rewrite.timeline import Timeline


def cursor_picture(timeline: Timeline) -> Diagram | SideBySide:
    return side_by_side(*step_diagrams(timeline.state)) if timeline.state else opening_diagram(timeline)


def poster(timeline: Timeline, picture: Diagram | SideBySide) -> Html:
    step = timeline.state
    return tag(
        "div",
        tag("p", "This becomes the explorer once the kernel is free. With no kernel, run the cell again."),
        tag("p", tag("b", f"Step {step.number:,}, {step.pass_name}. "), step.summary) if step else None,
        image(picture, "The graph at the cursor"),
        style="overflow:auto;max-height:32em;color:gray",
    )
