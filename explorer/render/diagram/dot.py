"""A scene as DOT, for people who want to edit the picture or lay it out themselves."""

from html import escape

from explorer.render.diagram.lettering import one_line
from explorer.render.diagram.scene import Box, Scene
from explorer.render.diagram.theme import FONT, STATES, light


def as_dot(*scenes: Scene) -> str:
    """One graph, in which several scenes are a cluster each."""
    lines = [
        f"graph [fontname={FONT} fontsize=11 ranksep=0.3 compound=true]",
        f'node [fontname={FONT} fontsize=11 shape=box style="rounded,filled" height=0.3]',
        f'edge [fontname={FONT} fontsize=11 arrowsize=0.6 color="{light("line")}" fontcolor="{light("soft")}"]',
    ]
    if len(scenes) == 1:
        lines += _statements(scenes[0], "n")
    else:
        lines += [line for index, scene in enumerate(scenes) for line in _cluster(scene, f"s{index}n")]
    return "\n".join(["digraph {", *(f"  {line}" for line in lines), "}", ""])


def _cluster(scene: Scene, prefix: str) -> list[str]:
    look = f'graph [style=rounded color="{light("border")}"]'
    return [f"subgraph cluster_{prefix} {{", *(f"  {line}" for line in (look, *_statements(scene, prefix))), "}"]


def _statements(scene: Scene, prefix: str) -> list[str]:
    """Nodes have made-up ids, since `::` in a real name would read as a port."""
    ids = {key: f"{prefix}{index}" for index, key in enumerate(scene.boxes)}
    lines = [f"label={_label([scene.title, *scene.notes])}"]
    for key, box in scene.boxes.items():
        lines += _cluster(box.contents, f"{ids[key]}n") if box.contents else [f"{ids[key]} [{_look(box)}]"]
        for index, side in enumerate(box.sides):
            lines += [f"{ids[key]}_{index} [{_look(side)}]", f"{ids[key]}_{index} -> {ids[key]}"]
    for link in scene.links:
        result = scene.boxes[link.source].result
        attributes = [f"label={_label([f' {result}'])}"] if result else []
        if link.is_loose:
            attributes.append("style=dashed")
        ends = (("ltail", link.source), ("lhead", link.target))
        attributes += [f"{end}=cluster_{ids[key]}n" for end, key in ends if scene.boxes[key].contents]
        tail, head = (
            _end(scene.boxes[link.source], ids[link.source], -1),
            _end(scene.boxes[link.target], ids[link.target], 0),
        )
        lines.append(f"{tail} -> {head} [{' '.join(attributes)}]".removesuffix(" []"))
    return lines


def _end(box: Box, identity: str, place: int) -> str:
    """A link cannot end at a cluster, so for an open module it goes to the first or last node inside."""
    if box.contents is None:
        return identity
    index, inner = list(enumerate(box.contents.boxes.values()))[place]
    return _end(inner, f"{identity}n{index}", place)


def _label(lines: list[str]) -> str:
    """Graphviz reads entities and backslash escapes even in a quoted string."""
    escaped = (escape(one_line(line)[:500], quote=False).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(filter(None, escaped)) + '"'


def _look(box: Box) -> str:
    state = STATES.get(box.state)
    title = f"{box.title} + {box.activation}" if box.activation else box.title
    if box.kind in ("input", "output", "tensor"):
        title = f"{box.kind} {title}"
    if box.summary:
        title = f"{title} {box.summary.repeats}".strip()
    if state:
        title = f"{state.sign} {title}"
    label = _label([f"{box.detail} {title}"] if box.kind == "port" else [title, box.detail, *box.lines])
    if box.state == "context":
        fill, ink = "wash", "soft"
    elif box.family:
        fill, ink = box.family, "white"
    else:
        fill, ink = "parchment" if box.kind == "constant" else "wash", "ink"
    look = f'label={label} fillcolor="{light(fill)}" fontcolor="{light(ink)}"'
    if state is None:
        return f'{look} color="{light("border")}"'
    dashes = ' style="rounded,filled,dashed"' if "broken" in state.outline else ""
    return f'{look} color="{light(box.state)}" penwidth=3{dashes}'
