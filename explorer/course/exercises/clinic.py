"""Repair a model so that its Mul fuses, without changing what it computes."""

import numpy as np
import onnx

from explorer.api import load
from explorer.course.drawing import short
from explorer.course.exercises.feedback import Feedback, right, unsolved, wrong
from explorer.course.running import run


def check(patient: onnx.ModelProto, cured: object) -> Feedback:
    if not isinstance(cured, onnx.ModelProto):
        return wrong("cured() should return a model, as g.model(y) gives.")
    if cured == patient:
        return unsolved("This is still the patient. Reorder its ops so that the Mul comes right after the Conv.")
    shape = [each.dim_value for each in patient.graph.input[0].type.tensor_type.shape.dim]
    image = np.random.default_rng(0).normal(0, 20, shape)  # Loud enough to reach a Clip's ceiling.
    true, given = run(patient, image), run(cured, image)
    if true.shape != given.shape:
        return wrong(f"The result has shape {list(given.shape)}, and the patient's has {list(true.shape)}.")
    if not np.allclose(true, given, atol=1e-4):
        worst = np.abs(true - given).argmax()
        yours, theirs = short(given.flat[worst]), short(true.flat[worst])
        seen = f"On a loud input, yours gives {yours} where the patient gives {theirs}."
        lower = min(true.max(), given.max())
        if lower > 0 and np.allclose(true.clip(max=lower), given.clip(max=lower), atol=1e-4):
            return wrong(f"{seen} Small results agree, so look at the ceiling.")
        if given.min() < 0:
            return wrong(f"{seen} The patient gives nothing negative, so the Clip has to stay, with its floor at 0.")
        return wrong(f"{seen} Small results differ too, so keep the weights, and multiply by 0.5 exactly once.")
    ex = load(cured, "fuse_conv_mul").run()
    if len(ex.nodes) > 2:
        reasons = [verdict.reason for node in ex.nodes if node.kind == "Mul" for verdict in ex.why(node)]
        return wrong(" ".join([f"It computes the same, but {len(ex.nodes)} ops are left.", *reasons[:1]]))
    return right("It computes the same, also on loud inputs, and the Mul is gone. The patient may go home.")
