"""The built-in passes, one to a file, and the pipelines that they form."""

from explorer.passes.selection import PassChoice, Passes, catalogue, get_pass, pipeline

__all__ = ["PassChoice", "Passes", "catalogue", "get_pass", "pipeline"]
