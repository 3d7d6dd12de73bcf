"""The table of common ops says what ONNX says."""

from dataclasses import astuple

import onnx
import pytest

from explorer.ops.onnx import schemas
from tests.schema_table import KINDS


@pytest.mark.parametrize("opset", range(1, schemas.NEWEST_OPSET + 1))
def test_each_common_op_has_the_schema_that_onnx_gives_it(opset):
    for kind in KINDS:
        found = schemas.find_schema(kind, "", opset)
        if onnx.defs.has(kind, opset, ""):
            assert astuple(found) == astuple(schemas.from_onnx(onnx.defs.get_schema(kind, opset))), "Run make schemas"
        else:
            assert found is None, kind


def test_an_opset_that_is_newer_than_the_table_comes_from_onnx(monkeypatch):
    _, lines = schemas._common_schemas()
    old = [line for line in lines["Relu"] if schemas._parsed(line).since_version <= 13]
    monkeypatch.setattr(schemas, "_common_schemas", lambda: (13, {"Relu": old}))
    assert schemas.find_schema.__wrapped__("Relu", "", 14).since_version == 14
