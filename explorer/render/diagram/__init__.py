"""Pictures of a graph, as SVG, PNG, DOT and text.

An `Excerpt` of the graph gives a `Scene` of boxes and links, `ranks` and `layout` give each box a place, and
`figure` turns that into shapes, which `svg` and `png` paint.
"""

from explorer.render.diagram.diagram import Diagram, SideBySide, side_by_side
from explorer.render.diagram.of_graphs import graph_diagram
from explorer.render.diagram.of_matches import node_diagram, verdict_diagram
from explorer.render.diagram.of_steps import schematic, step_diagrams
from explorer.render.diagram.theme import STYLESHEET

__all__ = [
    "STYLESHEET",
    "Diagram",
    "SideBySide",
    "graph_diagram",
    "node_diagram",
    "schematic",
    "side_by_side",
    "step_diagrams",
    "verdict_diagram",
]
