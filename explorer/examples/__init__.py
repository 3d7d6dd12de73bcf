"""Small models that need no download."""

from importlib import import_module

import onnx

from explorer.errors import unknown_name

EXAMPLES = {
    "mobile_block": "A piece of a mobile CNN. All six core passes fire, and some matches are declined.",
    "miscompiled_block": "The same model after a careless optimiser. Compare the two, and find its one mistake.",
    "lite_block": "A TFLite block with fused activations, float16 weights and a custom op. Needs the extra `tflite`.",
}
MADE_FROM = {"miscompiled_block": "mobile_block"}
"""The examples that are the second model of a comparison, and their first."""


def example(name: str) -> onnx.ModelProto | bytes:
    """A built-in model, to give to `load`: an `onnx.ModelProto`, or the bytes of a TFLite file."""
    if name not in EXAMPLES:
        raise unknown_name("example", name, EXAMPLES, f"The examples are {', '.join(EXAMPLES)}.")
    return import_module(f"explorer.examples.{name}").build()
