"""Recognises the files that people mistake for models, to say what they really are."""

import re

from explorer.errors import ModelError

_EXPORT = "Export the model to ONNX or TFLite first."
_SIGNATURES = (
    (rb"\Z", "is empty."),
    (rb"version https://git-lfs", "is a Git LFS pointer, not the model itself. Run `git lfs pull` to fetch it."),
    (rb"PK\x03\x04.*data\.pkl|\x80[\x02-\x05]", f"is a PyTorch checkpoint or another pickle. {_EXPORT}"),
    (rb"PK\x03\x04", "is a zip archive, such as a PyTorch or Keras file. Unpack it, or export the model to ONNX."),
    (rb'.{4}\x00{4}\{\s*"', f"is a safetensors file, which holds weights but no graph. {_EXPORT}"),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml)", "is an HTML page, not a model. Download the raw file."),
    (rb"\x89HDF", f"is an HDF5 file, such as a Keras model. {_EXPORT}"),
    (rb"GGUF", f"is a GGUF file, which holds weights but no graph. {_EXPORT}"),
    (rb"\x1f\x8b", "is compressed with gzip. Unpack it first."),
    (rb".{4}ORTM", "is in onnxruntime's own .ort format. Open the .onnx file that it was made from."),
)


def refuse_other_format(head: bytes, title: str) -> None:
    for signature, verdict in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            raise ModelError(f"{title} {verdict}")
