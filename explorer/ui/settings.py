"""The options of `load`, read from and written to the fields of the view's settings panel."""

import re
from dataclasses import replace
from typing import Any

from explorer.api import Explorer
from explorer.errors import ExplorerError
from explorer.ir import Graph, Value
from explorer.ir.types import dim_text
from explorer.limits import DEFAULT_FOLD_LIMIT
from explorer.ops.onnx.schemas import NEWEST_OPSET, OLDEST_OPSET
from explorer.passes import pipeline
from explorer.recipes.recording import recipe_of
from explorer.recipes.replay import replay
from explorer.render.diagram.lengths import length_name
from explorer.render.messages import Configured, Field, Settings
from explorer.rewrite.options import Options
from explorer.ui.place import keeping_place
from explorer.ui.replies import answers
from explorer.ui.target_fields import TARGET_KEYS, parsed_target, target_fields
from explorer.wording import byte_size, counted, listed

_SHAPE = "input_shapes "
"""Starts the key of a field, and the input's name follows."""
_CONVERSIONS = {"opset": "convert_opset", "freeze_inputs": "freeze_inputs", "input_shapes": "fix_input_shapes"}
_LONGEST_NAME = 24
_UNITS = {"": 1, "b": 1, "byte": 1, "bytes": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_UNITS |= {"kib": 2**10, "mib": 2**20, "gib": 2**30}


class SettingsPanel:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer

    @answers
    def settings(self) -> Settings:
        timeline = self._explorer.timeline
        with timeline.visiting(None) as graph:
            fields = _fields(graph, timeline.options)
        for field in fields:
            if field["text"] and (_conversion(field["key"]), "") in timeline.skipped:
                field["note"] = "You skipped this step. Apply takes it again."
        return {"fields": fields}

    @answers
    def configure(self, texts: dict[str, str]) -> Configured:
        """Load again with these fields changed. A conversion that one of them asks for is no longer skipped."""
        try:
            unfit = self._reload(_parsed(texts, self._explorer.timeline.options), set(map(_conversion, texts)))
        except ExplorerError as error:
            return {"problem": str(error)}
        if unfit:
            return {"done": f"Loaded again, without {counted(len(unfit), 'decision')}. {' '.join(unfit)}", "lost": True}
        return {"done": "Loaded again. Your decisions are kept."}

    @answers
    def retake(self, name: str) -> None:
        """Take a conversion that was skipped."""
        self._reload(self._explorer.timeline.options, {name})

    def _reload(self, options: Options, unskipped: set[str]) -> list[str]:
        """Gives a sentence for each decision that no longer fits."""
        cursor, timeline = self._explorer.cursor, self._explorer.timeline
        recipe = recipe_of(timeline)
        decisions = [each for each in recipe.decisions if each.node or each.pass_name not in unskipped]
        with cursor.changing():
            with keeping_place(self._explorer):
                timeline.restart(pipeline(recipe.passes), options)
                cursor.cut(0)
                unfit = replay(timeline, decisions)
            self._pass_conversions()
        return unfit

    def _pass_conversions(self) -> None:
        """Before them, the view would still show what the new settings are meant to change."""
        cursor, timeline = self._explorer.cursor, self._explorer.timeline
        home = timeline.state
        while (step := cursor.advance()) and not step.is_by_pass:
            home = step
        timeline.move_to(home)


def _conversion(key: str) -> str:
    return _CONVERSIONS.get(key.partition(" ")[0], key)


def _fields(graph: Graph, options: Options) -> list[Field]:
    """Those that mean something for this model."""
    fields = []
    if opset := graph.opsets.get(""):
        note = f"From {OLDEST_OPSET} to {NEWEST_OPSET}. The file has {opset}."
        fields.append(_field("opset", "Opset", str(options.opset or ""), str(opset), note))
    defaults = [value for value in graph.main.inputs if value.producer.attributes.get("default")]
    if defaults:
        note = f"Treat the defaults of {listed(defaults)} as constants."
        fields.append(_field("freeze_inputs", "Freeze inputs", "True" if options.freeze_inputs else "", "", note))
        fields[-1]["isSwitch"] = True
    note = "By how much one step may grow the model, such as 16 MiB."
    limit = "" if options.fold_limit == DEFAULT_FOLD_LIMIT else _exact_size(options.fold_limit)
    fields.append(_field("fold_limit", "Fold limit", limit, byte_size(DEFAULT_FOLD_LIMIT), note))
    is_open = (value for value in graph.main.inputs if value.type.static_shape is None and value.dtype is not None)
    shapes = [_shape_field(value, options) for value in is_open]
    if shapes:
        shapes[-1]["note"] = "A name that is used twice makes two lengths equal, and ? leaves one open."
    return fields + target_fields(graph, options.target) + shapes


def _field(key: str, label: str, text: str, default: str, note: str, section: str = "") -> Field:
    return {"key": key, "label": label, "text": text, "default": default, "note": note, "section": section}


def _shape_field(value: Value, options: Options) -> Field:
    text = ", ".join(map(str, options.input_shapes.get(value.name, ())))
    declared = ", ".join(length_name(dim, _LONGEST_NAME) for dim in value.shape or ()) or "any shape"
    field = _field(_SHAPE + value.name, value.name, text, declared, "", "Input shapes")
    return field | {"lengths": [dim_text(dim) for dim in value.shape or ()]}


def _exact_size(count: int) -> str:
    return byte_size(count) if _bytes(byte_size(count)) == count else f"{count:,} bytes"


def _parsed(texts: dict[str, str], options: Options) -> Options:
    """An empty field stands for the default."""
    changes: dict[str, Any] = {"input_shapes": dict(options.input_shapes)}
    changes["target"] = parsed_target(texts, options.target)
    for key in [each for each in texts if each not in TARGET_KEYS]:
        text = texts[key].strip()
        if key == "opset":
            changes[key] = int(text) if text.isdecimal() else text or None
        elif key == "freeze_inputs":
            changes[key] = text == "True"
        elif key == "fold_limit":
            changes[key] = _bytes(text) if text else DEFAULT_FOLD_LIMIT
        elif text:
            changes["input_shapes"][key.removeprefix(_SHAPE)] = _lengths(text)
        else:
            changes["input_shapes"].pop(key.removeprefix(_SHAPE), None)
    return replace(options, **changes)


def _bytes(text: str) -> int:
    found = re.fullmatch(r"(\d{1,3}(?:,\d{3})+|\d{1,20}(?:\.\d+)?)\s*([a-z]*)", text.casefold())
    if found is None or found[2] not in _UNITS:
        raise ExplorerError(f"The fold limit is a size such as 500000, 800 KiB or 16 MiB, not {text!r}.")
    return round(float(found[1].replace(",", "")) * _UNITS[found[2]])


def _lengths(text: str) -> list[int | str | None]:
    """As Python, NumPy, Netron and the diagrams write a shape."""
    words = re.split(r"[\s,×]+|(?<=\d)x(?=\d)", text.strip("[]() ,"))
    return [_length(word.strip("'\"")) for word in words]


def _length(word: str) -> int | str | None:
    if word in ("?", "None", "null"):
        return None
    if re.fullmatch(r"-?\d{1,20}", word):
        return int(word)
    if not word[:1].isalpha():  # As a name, a mistyped number would tie lengths together.
        raise ExplorerError(f"A length is a whole number, a name such as batch, or ? to leave it open, not {word!r}.")
    return word
