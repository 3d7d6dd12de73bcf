"""Writes the table of common ops from the installed onnx package. `make schemas` runs it."""

import json
from dataclasses import astuple

import onnx

from explorer.ops.onnx.schemas import COMMON_SCHEMAS, NEWEST_OPSET, from_onnx
from explorer.ops.onnx.shape_rules import RULES

KINDS = {*RULES, "Constant", "If", "Loop", "Split", "Attention", "RMSNormalization", "RotaryEmbedding"}
"""Those whose shapes we infer ourselves, and those that passes ask an opset for. Others need ONNX's schemas anyway."""


def lines(newest):
    schemas = (each for each in onnx.defs.get_all_schemas_with_history() if each.name in KINDS and not each.domain)
    ordered = sorted(schemas, key=lambda each: (each.name, -each.since_version))
    return [json.dumps(astuple(from_onnx(each))) for each in ordered if each.since_version <= newest]


if __name__ == "__main__":
    COMMON_SCHEMAS.write_text("\n".join([str(NEWEST_OPSET), *lines(NEWEST_OPSET), ""]), encoding="utf-8")
