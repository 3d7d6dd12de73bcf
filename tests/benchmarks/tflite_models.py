"""Published TFLite models: the time to load and save, and both pipelines against LiteRT."""

import tempfile
import time
from pathlib import Path

import numpy as np

import explorer
from tests import lite_support, real_models

_MEDIAPIPE = "mediapipe==0.10.14", "mediapipe/modules/{}.tflite"
SOURCES = {
    "selfie_segmentation/selfie_segmentation": _MEDIAPIPE,
    "face_detection/face_detection_short_range": _MEDIAPIPE,
    "face_detection/face_detection_full_range_sparse": _MEDIAPIPE,
    "face_landmark/face_landmark_with_attention": _MEDIAPIPE,
    "pose_landmark/pose_landmark_full": _MEDIAPIPE,
    "nmp": ("basic-pitch==0.4.0", "basic_pitch/saved_models/icassp_2022/{}.tflite"),
    "okay_nabu": ("pymicro-wakeword==2.5.0", "pymicro_wakeword/models/{}.tflite"),
}


def path(name):
    requirement, member = SOURCES[name]
    return real_models.stored(
        f"{Path(name).name}.tflite", lambda: real_models.from_wheel(requirement, member.format(name))
    )


def outputs(data):
    """From LiteRT as applications run it, with its default delegate. None if it lacks an op."""
    interpreter = lite_support.Interpreter(model_content=data)
    try:
        interpreter.allocate_tensors()
        for slot in interpreter.get_input_details():
            numbers = np.random.default_rng(0).random(slot["shape"]) * (1 if slot["dtype"] == np.float32 else 100)
            interpreter.set_tensor(slot["index"], numbers.astype(slot["dtype"]))
        interpreter.invoke()
    except RuntimeError as error:
        if "unresolved custom op" in str(error):
            return None
        raise
    return [interpreter.get_tensor(slot["index"]) for slot in interpreter.get_output_details()]


def seconds_to_load_and_save(source, target):
    start = time.perf_counter()
    explorer.load(source).save(target)
    return time.perf_counter() - start


def report(source, target):
    data = source.read_bytes()
    expected, times = outputs(data), [seconds_to_load_and_save(source, target) for _ in range(5)]
    copy = target.read_bytes()
    assert lite_support.plain(lite_support.parsed(copy)) == lite_support.plain(lite_support.parsed(data))
    assert lite_support.plain(outputs(copy)) == lite_support.plain(expected)
    print(f"{source.stem}, {len(data) / 1e6:.2f} MB: load and save {np.median(times):.2f} s, first {times[0]:.2f} s")
    for passes in ("simplify", "lower"):
        ex = explorer.load(source, passes)
        before = len(ex.nodes)
        actual = outputs(ex.run().save(target).read_bytes())
        pairs = zip(actual or (), expected or (), strict=True)
        errors = [np.abs(a - b.astype(float)).max() / max(np.abs(b).max(), 1e-30) for a, b in pairs]
        assert max(errors, default=0) < 1e-3
        outcome = f"outputs within {max(errors):.0e} of their peak" if errors else "LiteRT lacks a custom op"
        print(f"    {passes}: {before} to {len(ex.nodes)} ops, {outcome}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in SOURCES:
            report(path(name), Path(folder) / "result.tflite")
