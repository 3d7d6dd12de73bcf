"""A target, read from and written to fields of the settings panel."""

from collections.abc import Mapping

from explorer.formats.dispatch import FORMAT_TITLES
from explorer.ir import Graph
from explorer.render.messages import Field
from explorer.targets.target import FORMATS, Target

TARGET_KEYS = ("format", "channels_last", "without", "ops")


def target_fields(graph: Graph, target: object) -> list[Field]:
    texts = _texts(target)

    def field(key: str, label: str, default: str = "", note: str = "") -> Field:
        return {"key": key, "label": label, "text": texts[key], "default": default, "note": note, "section": "Target"}

    choices = [("", "ONNX, as it is"), *((name, FORMAT_TITLES[name]) for name in FORMATS)]
    conversion: list[Field] = [
        field("format", "Format") | {"choices": choices},
        field("channels_last", "Channels last") | {"isSwitch": True},
    ]
    note = "Names with commas or on lines of their own. The other ops are lowered."
    lists: list[Field] = [
        field("without", "Without these ops", "none") | {"isList": True},
        field("ops", "Only these ops", "any op", note) | {"isList": True},
    ]
    return conversion + lists if graph.format == "onnx" else lists


def parsed_target(changed: Mapping[str, str], target: object) -> Target | None:
    """Each list is passed as one, so that what was typed is never taken for the path of a file."""
    format, channels_last, without, ops = (changed.get(key, text).strip() for key, text in _texts(target).items())
    if not (format or channels_last or without or ops):
        return None
    return Target(format or None, ops=[ops] if ops else None, without=[without], channels_last=channels_last == "True")


def _texts(target: object) -> dict[str, str]:
    if not isinstance(target, Target):
        return dict.fromkeys(TARGET_KEYS, "")
    without, ops = (", ".join(sorted(each or ())) for each in (target.without, target.ops))
    return dict(
        zip(TARGET_KEYS, (target.format or "", "True" if target.channels_last else "", without, ops), strict=True)
    )
