"""Pictures of a graph, as SVG, PNG, DOT and text.

A `SceneBuilder` turns part of the graph into a `Scene` of boxes and links, `ranks` and `arrangement` give each box a
place, and `geometry` turns that into shapes, which `svg` writes.
"""

from explorer.render.diagram.diagram import Diagram, SideBySide, side_by_side
from explorer.render.diagram.of_graphs import graph_diagram
from explorer.render.diagram.of_matches import verdict_diagram
from explorer.render.diagram.of_steps import schematic, step_diagrams
from explorer.render.diagram.theme import STYLESHEET

__all__ = [
    "STYLESHEET",
    "Diagram",
    "SideBySide",
    "graph_diagram",
    "schematic",
    "side_by_side",
    "step_diagrams",
    "verdict_diagram",
]
