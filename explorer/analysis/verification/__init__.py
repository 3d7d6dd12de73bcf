"""Whether each step, and the model as a whole, still computes what it did. A runtime is the judge."""

from explorer.analysis.verification.report import verify
from explorer.analysis.verification.results import Comparison, Verification
from explorer.analysis.verification.steps import StepChecker

__all__ = ["Comparison", "StepChecker", "Verification", "verify"]
