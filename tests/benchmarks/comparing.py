"""How long a comparison with onnxsim's result takes, how many steps our passes name, and how time and memory grow."""

import sys
import tempfile
import time
from pathlib import Path

import onnx

import explorer
from tests import real_models
from tests.benchmarks.isolated import measured
from tests.benchmarks.scale import chain

MODELS = ("ppocr_det", "orientation", "densenet121", "piper")
CHAINS = (300, 1200, 4800)
MOST_TIMES_OUR_OWN, MOST_SECONDS_FOR_PIPER, LEAST_NAMED = 3, 20, 0.9


def our_own(name):
    start = time.perf_counter()
    assert explorer.load(real_models.path(name)).run().verify(real_models.inputs(name)).ok
    return time.perf_counter() - start


def compared(before, after, name=None):
    """The seconds for all steps, those with their verification, the steps, and how many have the name of a pass."""
    inputs, start = real_models.inputs(name) if name else None, time.perf_counter()
    ex = explorer.compare(before, after, inputs=inputs).run()
    stepped = time.perf_counter()
    result = ex.verify(inputs)
    assert result.ok, result.summary
    ours = {each.name for each in explorer.catalogue()}
    named = sum(step.pass_name in ours for step in ex.steps)
    return stepped - start, time.perf_counter() - start, len(ex.steps), named


def real(name, folder):
    before = real_models.path(name)
    after = explorer.compare(before, by="onnxsim").run().save(folder / "after.onnx")
    own, _ = measured("comparing", "our_own", name)
    (steps, whole, count, named), peak = measured("comparing", "compared", before, after, name)
    print(f"{name}: {named} of {count} steps named, {steps:.1f} s, {whole:.1f} s with verify, {peak:.0f} MiB", end="")
    print(f"; our own run and verify {own:.1f} s", flush=True)
    if name == "piper":
        return whole <= MOST_SECONDS_FOR_PIPER
    return named >= LEAST_NAMED * count and (name != "ppocr_det" or whole <= MOST_TIMES_OUR_OWN * own)


def generated(count, folder):
    g, before = explorer.Sketch(), folder / "before.onnx"
    onnx.save(g.model(chain(g, count)), before)
    after = explorer.load(before).run().save(folder / "after.onnx")
    (steps, whole, *_), peak = measured("comparing", "compared", before, after)
    print(f"a chain of {count} nodes: {steps:.1f} s, {whole:.1f} s with verify, {peak:.0f} MiB", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        short = [name for name in MODELS if not real(name, Path(folder))]
        for count in CHAINS:
            generated(count, Path(folder))
    if short:
        sys.exit(f"Short of the target: {', '.join(short)}.")


if __name__ == "__main__":
    main()
