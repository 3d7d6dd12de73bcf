"""Every result as plain text, for `repr` and the terminal."""

from explorer.analysis.cost import Cost, CostChange
from explorer.analysis.losses import Loss
from explorer.analysis.timing import PassTiming, Profile
from explorer.analysis.verification import Comparison, Verification
from explorer.render.quantities import change_text, timing_text
from explorer.render.text.comparisons import comparison_text, verification_text
from explorer.render.text.costs import cost_text, profile_text
from explorer.render.text.listings import listing_text
from explorer.render.text.losses import losses_text
from explorer.render.text.page import WIDTH, paragraph
from explorer.render.text.pass_pages import pass_text
from explorer.render.text.runs import step_text, tensor_text, timeline_text
from explorer.render.text.verdicts import checklist, verdict_text, verdicts_text
from explorer.rewrite import Pass
from explorer.rewrite.change import TensorDiff
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Check, Verdict, Verdicts


def as_text(thing: object, width: int = WIDTH) -> str:
    """Control characters from a model are spelled out. Nothing is worked out for it, and the cursor stays put."""
    match thing:
        case Step():
            return step_text(thing, width)
        case TensorDiff():
            return tensor_text(thing, width)
        case Check():
            return checklist([thing], width)
        case Verdict():
            return verdict_text(thing, width)
        case Verdicts():
            return verdicts_text(thing, width)
        case Pass():
            return pass_text(thing, width)
        case Verification():
            return verification_text(thing, width)
        case Comparison():
            return comparison_text(thing, width)
        case Cost():
            return cost_text(thing, width)
        case CostChange():
            return paragraph(f"step {thing.step.number}, {thing.step.pass_name}: {change_text(thing)}", width)
        case Profile():
            return profile_text(thing, width)
        case PassTiming():
            return paragraph(f"{thing.pass_name}: {timing_text(thing)}", width)
        case Loss():
            return losses_text([thing], width)
        case list() if thing and isinstance(thing[0], Loss):
            return losses_text(thing, width)
        case list():
            return listing_text(thing, width)
    timeline = getattr(thing, "timeline", None)  # The Explorer itself is a layer above this one.
    return timeline_text(timeline, width) if isinstance(timeline, Timeline) else object.__repr__(thing)
