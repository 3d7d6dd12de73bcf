"""Our encoder gives the very bytes of the flatbuffers library's builder."""

import flatbuffers
import numpy as np
import pytest

from explorer.formats.tflite.decoding import Decoder
from explorer.formats.tflite.encoding import ALIGNMENT, encode
from explorer.formats.tflite.schema import IDENTIFIERS, schema_of
from tests import lite_models
from tests.lite_random_nets import RandomNet
from tests.lite_support import as_circle


def built(builder, table):
    held = [(field, table.fields[name]) for name, field in table.layout.by_name.items() if name in table.fields]
    targets = {field.slot: pointed_at(builder, field, content) for field, content in held if field.form != "scalar"}
    builder.StartObject(table.layout.slot_count)
    for slot, target in targets.items():
        builder.PrependUOffsetTRelativeSlot(slot, target, 0)
    for field, number in held:
        if field.form == "scalar":
            getattr(builder, f"Prepend{field.of}Slot")(field.slot, number, field.default)
    return builder.EndObject()


def pointed_at(builder, field, content):
    if field.form == "string":
        return builder.CreateString(content)
    if field.form == "numbers":
        if field.of == "uint8":
            builder.Prep(ALIGNMENT, len(content))
        return builder.CreateNumpyVector(np.asarray(content))
    if field.form != "tables":
        return built(builder, content)
    members = [built(builder, each) for each in content]
    builder.StartVector(4, len(members), 4)
    for member in reversed(members):
        builder.PrependUOffsetTRelative(member)
    return builder.EndVector()


MODELS = [lite_models.with_everything, lite_models.with_loop, lite_models.quantised, lite_models.flattening]


@pytest.mark.parametrize("format", ["tflite", "circle"])
@pytest.mark.parametrize("make", [*MODELS, *(lambda seed=seed: RandomNet(seed).build() for seed in range(4))])
def test_the_bytes_are_those_of_the_library(make, format):
    data, schema = make(), schema_of(format)
    model = Decoder(memoryview(data if format == "tflite" else as_circle(data)), schema).root("Model")
    builder = flatbuffers.Builder()
    builder.ForceDefaults(True)
    builder.Finish(built(builder, model), IDENTIFIERS[format])
    assert encode(model, schema) == builder.Output()
