"""The remedies that the view can carry out: those that name an option of `load`."""

import re

from explorer.render.messages import Remedy
from explorer.rewrite.verdict import Verdict

_OPTIONS = "opset|fold_limit|freeze_inputs|input_shapes|channels_last"
_LOAD_WITH = re.compile(rf"\b[Ll]oad (?:it|the model) with ({_OPTIONS})=(\w*)")


def remedy_of(verdict: Verdict) -> Remedy | None:
    """It is read from the sentence, so a user's own pass gets the button too."""
    found = next(filter(None, (_LOAD_WITH.search(check.remedy) for check in verdict.failed)), None)
    if found is None:
        return None
    key, text = found.groups()
    if key == "input_shapes":
        return {"label": "Set the input shapes…", "key": key, "text": ""}
    return {"label": f"Load it with {key}={text}", "key": key, "text": text}
