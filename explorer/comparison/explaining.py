"""Gives another tool's patch a name and a sentence: those of our own passes, where they would have made it."""

import math
import re
from collections.abc import Collection

from explorer.comparison.describing import AS_THEY_HAVE_IT, constant_change, described, setting_changes, spelled
from explorer.comparison.edits import Edit
from explorer.comparison.grafting import Grafts
from explorer.comparison.likeness import Likeness, hold_the_same, likeness
from explorer.comparison.rehearsal import Rehearsal, Rehearsals
from explorer.ir import Derivation, Node, Patch, Tensor
from explorer.rewrite.change import Change, Foreign
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted, listed, share

_MOST_SENTENCES = 3


class Explainer:
    def __init__(self, timeline: Timeline, grafts: Grafts) -> None:
        self._dialect = timeline.dialect
        self._grafts = grafts
        self._rehearsals = Rehearsals(timeline, grafts.is_needed_later)

    def change(self, number: int, edit: Edit, patch: Patch) -> Change:
        """The graph must be as it is before the patch."""
        foreign = Foreign(number, self._grafts.lead_ins, edit.is_suspect, edit.loss)
        nodes = tuple(sorted((n for n in patch.removed if n.is_op), key=Node.position, reverse=True))
        name, sentence, details = described(self._dialect, patch, self._grafts.bridges)
        change = Change(name, patch, sentence, nodes, (), name == "merged", foreign)
        if edit.loss and self._grafts.pairs.is_lossy:
            return _as_lossy(change, edit.loss)
        if edit.computed is not None and (constant := patch.added[0].tensor):
            constant.derivation = Derivation(AS_THEY_HAVE_IT, edit.computed)
            return _doubted(change, _against_the_ops(edit.computed, constant))
        with self._rehearsals.of(patch) as rehearsal:
            return self._rehearsed(change, edit, rehearsal) or change._replace(summary=f"{sentence} {details}".strip())

    def _rehearsed(self, change: Change, edit: Edit, rehearsal: Rehearsal) -> Change | None:
        """None if our passes have nothing to say about it."""
        exits, doubt = [old for old, _ in edit.exits], ""
        for _ in rehearsal.approach():
            found = likeness(change.patch, exits, rehearsal.now) if rehearsal.has_their_ops else None
            differences = self._differences(found) if found else []
            if found and not differences and not edit.is_suspect:
                _lend_formulas(found, rehearsal.changes, change.patch)
                return _as_ours(change, rehearsal.changes)
            if found and differences and not doubt:
                names = listed(dict.fromkeys(each.origin for each in _telling(rehearsal.changes)))
                doubt = f"Our {names} would give the same ops, but here {listed(differences, most=3)}."
                _set_beside_ours(found, change.patch, f"{AS_THEY_HAVE_IT}, beside what {names} would give")
        if doubt:
            return _doubted(change, doubt)
        if verdict := rehearsal.objection():
            doubt = f"Our {verdict.pass_name} declines this. {verdict.failed[0].seen}"
            return _doubted(change, doubt)._replace(checks=verdict.checks)
        return None

    def _differences(self, found: Likeness) -> list[str]:
        texts = [text for ours, theirs in found.ops for text in setting_changes(self._dialect, ours, theirs)]
        for ours, theirs in found.constants:
            if ours.tensor and theirs.tensor and not hold_the_same(ours, theirs):
                texts.append(f"{theirs.output} {constant_change(ours.tensor, theirs.tensor)}")
        return texts


def _doubted(change: Change, doubt: str) -> Change:
    assert change.foreign
    foreign = change.foreign._replace(doubt=doubt)
    return change._replace(summary=f"{change.summary} {doubt}", is_routine=False, foreign=foreign)


def _as_lossy(change: Change, loss: float) -> Change:
    values = [value for node in change.patch.added for value in (*node.inputs, *node.outputs)]
    is_quantized = any(
        value.dtype is not None and value.dtype.kind in "iuV" and value.dtype.itemsize == 1 for value in values
    )
    effect = f"That adds an error of {share(loss)}." if math.isfinite(loss) else "That spoils the result."
    return change._replace(origin="quantized" if is_quantized else "rounded", summary=f"{change.summary} {effect}")


def _against_the_ops(computed: Tensor, constant: Tensor) -> str:
    if spelled(computed) != spelled(constant):
        return f"On these inputs the ops give {spelled(computed)}, not the {spelled(constant)} that replaces them."
    return f"Beside what the ops give on these inputs, it {constant_change(computed, constant)}."


def _set_beside_ours(found: Likeness, patch: Patch, caption: str) -> None:
    for ours, theirs in found.constants:
        if theirs in patch.added and theirs.tensor and ours.output.shape == theirs.output.shape:
            theirs.tensor.derivation = Derivation(caption, ours.tensor)


def _telling(changes: list[Change]) -> list[Change]:
    """Routine changes only prepare the way, unless there is no other."""
    return [each for each in changes if not each.is_routine] or changes[-1:]


def _as_ours(change: Change, ours: list[Change]) -> Change:
    telling = _telling(ours)
    sentences = [each.summary for each in telling[:_MOST_SENTENCES]]
    if len(telling) > _MOST_SENTENCES:
        sentences.append(f"And {counted(len(telling) - _MOST_SENTENCES, 'more rewrite')}.")
    # A fold may come first, but only so that the fusion after it can match.
    first = next((each for each in telling if any(node.is_op for node in each.patch.added)), telling[0])
    return change._replace(
        origin=first.origin, summary=" ".join(sentences), checks=first.checks, is_routine=first.is_routine
    )


def _lend_formulas(found: Likeness, ours: list[Change], patch: Patch) -> None:
    made = {node.tensor for change in ours for node in change.patch.added if node.tensor}
    for our, their in found.constants:
        if their in patch.added and our.tensor and their.tensor and our.tensor.shape == their.tensor.shape:
            their.tensor.derivation = _from_the_start(our.tensor, made)


def _from_the_start(tensor: Tensor, made: Collection[Tensor]) -> Derivation | None:
    """One derivation for a weight that several passes in a row have scaled and shifted."""
    last = tensor.derivation
    first = _from_the_start(last.before, made) if last and last.before and last.before in made else None
    if last is None or first is None or not (_is_affine(first) and _is_affine(last)):
        return last
    formula, operands = last.formula, dict(first.operands)
    for label, operand in last.operands.items():
        own = label
        while own in operands:
            own += "₂" if own == label else "₊"
        formula, operands[own] = re.sub(rf"(?<!\w){re.escape(label)}(?!\w)", own, formula), operand
    scale = 1 if last.scale is None else last.scale
    shifts = [each for each in (None if first.shift is None else first.shift * scale, last.shift) if each is not None]
    return Derivation(
        *(f"{first.formula}, then {formula}", first.before, operands),
        last.scale if first.scale is None else first.scale * scale,
        sum(shifts[1:], shifts[0]) if shifts else None,
        *(last.axes, last.channel_axis),
    )


def _is_affine(derivation: Derivation) -> bool:
    return derivation.scale is not None or derivation.shift is not None
