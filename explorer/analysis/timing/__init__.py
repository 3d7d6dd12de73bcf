"""How long the model takes in its real runtime, before and after each pass."""

from explorer.analysis.timing.profiler import profile
from explorer.analysis.timing.results import PassTiming, Profile, Timing

__all__ = ["PassTiming", "Profile", "Timing", "profile"]
