"""What Python sends to the view, as JSON. `Html` is markup that `explorer.render` built, and any other string is text.

A question is the signature of the method that answers it. `tests/javascript/lint.py` holds the JavaScript to both.
"""

from typing import Any, NotRequired, TypedDict

from explorer.render.markup import Html

Again = TypedDict("Again", {"again": int})  # Not ready: ask again after so many milliseconds.
Picture = TypedDict("Picture", {"width": int, "height": int, "svgs": list[str]})
OpRow = tuple[str, int, int]  # An op, and its counts before and after.
NamedOp = tuple[str, str]  # A node's name and its op.

TermCells = TypedDict("TermCells", {"size": tuple[int, ...], "texts": str})
Cells = TypedDict("Cells", {  # What a live view needs to read out a heatmap and to offer other axes.
    "shape": tuple[int, ...], "size": tuple[int, ...], "elements": list[int], "symbol": str, "arithmetic": str,
    "terms": list[TermCells | None], "axes": list[tuple[int, str]], "down": int | None, "across": tuple[int, ...]})
TensorFigure = TypedDict("TensorFigure", {"html": Html, "cells": Cells | None})
Activations = TypedDict("Activations", {"figure": TensorFigure, "note": str, "absence": str}, total=False)

PassRow = TypedDict("PassRow", {
    "name": str, "summary": str, "isOn": bool, "isConversion": bool, "isSkipped": bool, "steps": int,
    "colour": int | None})
TargetData = TypedDict("TargetData", {  # The numbers count the ops that it lacks.
    "title": str, "isConversion": bool, "atStart": int, "atEnd": int})
OutlineData = TypedDict("OutlineData", {
    "name": str, "format": str, "saveAs": str, "pipeline": str, "pipelines": list[str], "passes": list[PassRow],
    "runs": list[tuple[int, int]], "steps": int, "weighty": list[int], "nodes": int, "finalNodes": int,
    "ops": list[OpRow], "version": int, "isFinal": bool, "halt": str, "hasSettings": bool, "counterpart": str | None,
    "target": TargetData | None, "omissions": NotRequired[list[str]]})

TensorLabel = TypedDict("TensorLabel", {"name": str, "label": str})
Bypass = TypedDict("Bypass", {"text": str, "node": str, "position": int})  # A step takes an op that was skipped.
StepData = TypedDict("StepData", {  # One that is not drawn has its pass, its summary and an `absence`.
    "pass": str, "summary": str, "picture": Picture, "remarks": list[str], "node": str | None, "checks": Html,
    "tensors": list[TensorLabel], "match": int, "matches": int, "ops": list[list[NamedOp]],
    "figure": TensorFigure | None, "absence": str, "bypass": Bypass | None}, total=False)
Proof = TypedDict("Proof", {"tone": str, "brief": str, "card": Html})
Frame = TypedDict("Frame", {  # What the view has already is left out.
    "position": int, "nodes": int, "step": StepData | None, "picture": Picture | None, "stamp": int, "version": int,
    "outline": OutlineData | None, "proof": Proof, "change": str, "lacking": int, "transposes": int}, total=False)

Field = TypedDict("Field", {  # An empty `text` stands for the default. A switch that is on has "True".
    "key": str, "label": str, "text": str, "default": str, "note": str, "section": str, "isSwitch": NotRequired[bool],
    "lengths": NotRequired[list[str]], "isList": NotRequired[bool], "choices": NotRequired[list[tuple[str, str]]]})
Settings = TypedDict("Settings", {"fields": list[Field]})
Configured = TypedDict("Configured", {"done": str, "lost": bool, "problem": str}, total=False)
Remedy = TypedDict("Remedy", {"label": str, "key": str, "text": str})  # With no text, the user fills the field in.

Member = TypedDict("Member", {"id": str, "label": str, "reason": str})
Members = TypedDict("Members", {"count": int, "members": list[Member]})
Declined = TypedDict("Declined", {"pass": str, "cause": str, "isBroken": bool, "count": int, "members": list[Member]})
Matches = TypedDict("Matches", {"ready": dict[str, Members], "declined": list[Declined]})
LackingOps = TypedDict("LackingOps", {"op": str, "pass": str, "willGo": bool, "count": int, "members": list[Member]})
Lacking = TypedDict("Lacking", {"ops": list[LackingOps], "transposes": Members})
VerdictRow = TypedDict("VerdictRow", {"id": str, "pass": str, "status": str, "reason": str})
VerdictData = TypedDict("VerdictData", {
    "id": str, "pass": str, "summary": str, "place": str, "outcome": str, "picture": Picture, "card": Html,
    "kept": str | None, "canApply": bool, "canSkip": bool, "remedy": Remedy | None})

ScopeData = TypedDict("ScopeData", {"id": str, "name": str, "owner": str | None})
Port = TypedDict("Port", {"name": str, "type": str, "isConstant": bool, "ends": list[NamedOp]})
Deed = TypedDict("Deed", {"step": int, "pass": str, "deed": str})
NodeData = TypedDict("NodeData", {  # One that is not there has only an `absence`.
    "title": str, "name": str, "attributes": list[tuple[str, str]], "inputs": list[Port], "outputs": list[Port],
    "origins": list[str], "bodies": list[ScopeData], "remark": str, "figure": TensorFigure | None,
    "isKept": bool | None, "verdicts": list[VerdictRow], "history": list[Deed], "absence": str}, total=False)
Bin = TypedDict("Bin", {"node": str, "mark": str, "isShown": bool, "isCentre": bool})
GraphPlace = TypedDict("GraphPlace", {  # With `reveals`, the modules that hold `around` open. The last three are ids.
    "scope": str, "around": str | None, "reveals": bool, "isFlat": bool, "opened": list[str], "root": str,
    "chosen": str}, total=False)
PassWork = TypedDict("PassWork", {"pass": str, "matches": int, "steps": list[int]})
ModuleData = TypedDict("ModuleData", {
    "id": str, "title": str, "detail": str, "ops": list[OpRow], "passes": list[PassWork] | None})
Modules = TypedDict("Modules", {"opened": list[str], "trail": list[tuple[str, str]], "chosen": ModuleData | None})
GraphData = TypedDict("GraphData", {
    "picture": Picture, "around": str | None, "first": str | None, "shown": int, "total": int, "path": list[ScopeData],
    "bodies": list[ScopeData], "overview": list[Bin], "ops": list[OpRow], "drawn": list[str],
    "remark": NotRequired[str], "modules": NotRequired[Modules], "canGroup": NotRequired[bool]})
Hit = TypedDict("Hit", {"name": str, "title": str, "module": NotRequired[str], "removedBy": NotRequired[int]})
Found = TypedDict("Found", {"count": int, "found": list[Hit]})
Findable = TypedDict("Findable", {  # In the graph from step `since` to before `until`, and drawn at the op `at`.
    "name": str, "title": str, "isOp": bool, "since": int, "until": int, "at": str})

Changes = list[tuple[int, int]]  # The number of each step that changes a figure, and by how much.
CostPlot = TypedDict("CostPlot", {"bytes": Changes, "macs": Changes, "parameters": Changes})
CostData = TypedDict("CostData", {"change": str, "card": Html | None})
Timed = TypedDict("Timed", {"card": Html, "position": int})
RecipeData = TypedDict("RecipeData", {"name": str, "text": str, "kept": list[str]})
Followed = TypedDict("Followed", {"problems": list[str], "isOpen": bool, "canInsist": bool})
Findings = TypedDict("Findings", {  # Of a comparison. `steps` are those that the text is about.
    "tone": str, "text": str, "steps": list[int], "chart": Html | None, "skipped": int, "notes": list[str]},
    total=False)

Exported = TypedDict("Exported", {"name": str, "text": NotRequired[str], "base64": NotRequired[str]})
Pin = TypedDict("Pin", {"pin": int, "position": int})
Saved = TypedDict("Saved", {"saved": str, "problem": str, "exists": bool}, total=False)
Offer = TypedDict("Offer", {"examples": dict[str, str], "limit": str, "problem": str})
Packed = TypedDict("Packed", {"name": str, "size": int, "position": int})

Place = tuple[str, str, str]  # An op's name, or none for the top module; the report's pack that draws it; its scope.
ArchiveIndex = TypedDict("ArchiveIndex", {
    "outline": OutlineData, "loaded": Frame, "position": int, "matches": Matches, "parts": dict[str, list[Place]],
    "stepsToAPack": int, "diagramStyle": str})
Envelope = TypedDict("Envelope", {  # A reply to one viewer's question, or news for all.
    "viewer": str | None, "id": int | None, "answer": Any, "error": str, "warning": str, "stamp": int | None,
    "frame": Frame | None, "isStale": bool}, total=False)
