"""Whether each step, and the model as a whole, still computes what it did. A runtime is the judge."""

from explorer.analysis.verification.results import Comparison, Verification
from explorer.analysis.verification.step_checker import StepChecker
from explorer.analysis.verification.verifier import verify

__all__ = ["Comparison", "StepChecker", "Verification", "verify"]
