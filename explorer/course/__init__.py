"""What the lessons need besides the explorer: sliders, small pictures, a runtime, and checks for the exercises."""

from explorer.course.downloading import download
from explorer.course.exercises import grade
from explorer.course.matrices import grids, windows
from explorer.course.plots import bars, curves
from explorer.course.running import run, timings
from explorer.course.sliders import play

__all__ = ["bars", "curves", "download", "grade", "grids", "play", "run", "timings", "windows"]
