"""Back ends: which ops they have, the passes that lower to those, and the conversion from ONNX to TFLite."""

from explorer.targets.target import Target

__all__ = ["Target"]
