"""Time and memory on large graphs of several shapes, and on large weights. Arguments: the parts, if not all."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

import explorer
from explorer.formats.tflite.sketch import LiteSketch
from tests import real_models
from tests.benchmarks.isolated import measured


def chain(g, count):
    y = g.input(1, 4, 8, 8)
    for _ in range(count // 3):
        y = g.Relu(g.Mul(g.Conv(y, g.weight(4, 4, 3, 3), g.weight(4), pads=[1] * 4), g.weight(4, 1, 1)))
    return y


def lite_chain(count):
    g = LiteSketch("chain")
    y = g.input(1, 8, 8, 4)
    for n in range(count // 3):
        weights = g.weight(4, 3, 3, 4, name=f"w{n}"), g.weight(4, name=f"b{n}")
        y = g.op("CONV_2D", y, *weights, name=f"conv{n}", padding="SAME", stride_w=1, stride_h=1)
        y = g.op("RELU", g.op("MUL", y, g.weight(4, name=f"s{n}"), name=f"mul{n}"), name=f"relu{n}")
    return g.model(y)


def many_readers(g, count):
    x = g.Relu(g.input(1, 4))
    return g.Sum(*(g.Mul(g.MatMul(x, g.weight(4, 4)), g.weight(4)) for _ in range(count // 2)))


def shared_weight(g, count):
    y, weight, scale = g.input(1, 4), g.weight(4, 4), g.weight(4)
    for _ in range(count // 3):
        y = g.Relu(g.Mul(g.MatMul(y, weight), scale))
    return y


def twins(g, count):
    x = g.input(1, 4)
    return g.Sum(*(g.Relu(x) for _ in range(count)))


def identities(g, count):
    y = g.Relu(g.input(1, 4))
    for _ in range(count // 2):
        y = g.Identity(y)
    return g.Sum(*(g.Pow(y, g.weight(4)) for _ in range(count // 2)))


def folds(g, count):
    y = g.weight(4)
    for _ in range(count):
        y = g.Add(y, g.weight(4))
    return g.Mul(g.input(1, 4), y)


def scales(g, count):
    y = g.MatMul(g.input(1, 256), g.weight(256, 256))
    for _ in range(count):
        y = g.Mul(y, g.weight(256, between=(0.99, 1.01)))
    return y


def dead(g, count):
    chain(g, count)
    return g.Relu(g.input(1))


def nested(g, count, depth=25):
    if not depth:
        return chain_of_pairs(g, "x", count)
    if depth == 25:
        g.input(1, 4), g.input(name="flag", dtype=bool)
    branches = g.body(lambda: nested(g, count, depth - 1)), g.body(lambda: g.Neg("x"))
    return g.If("flag", then_branch=branches[0], else_branch=branches[1])


def chain_of_pairs(g, y, count):
    for _ in range(count // 3):
        y = g.Relu(g.Mul(g.MatMul(y, g.weight(4, 4)), g.weight(4)))
    return y


def optimised(source):
    target = Path(source).with_stem("out")
    target.unlink(missing_ok=True)  # Saving over a file waits for the disk.
    start = time.perf_counter()
    ex = explorer.load(source)
    ex.step()
    first = time.perf_counter() - start
    ex.run().save(target)
    total, jumps = time.perf_counter() - start, []
    for position in (0, len(ex.steps), len(ex.steps) // 2):
        start = time.perf_counter()
        ex.goto(position)
        jumps.append(time.perf_counter() - start)
    return total, f"first step {first:.1f} s, {len(ex.steps):,} steps, slowest jump {max(jumps):.2f} s"


def _described(measurement):
    (seconds, details), memory = measurement
    return f"{seconds:.2f} s, {details}, {memory:.0f} MiB"


def _written(folder, shape, count):
    g, path = explorer.Sketch(), folder / f"{shape.__name__}{count}.onnx"
    onnx.save(g.model(shape(g, count)), path)
    return path


def shapes(folder):
    for shape in (many_readers, shared_weight, twins, identities, folds, scales, dead, nested):
        path = _written(folder, shape, 20_000 if shape is many_readers else 10_000)
        print(f"{path.name}: {_described(measured('scale', 'optimised', path))}", flush=True)


def chains(folder):
    """These are set beside each other, so they take turns. A best time would favour the short runs."""
    paths = _written(folder, chain, 10_000), folder / "chain10000.tflite", _written(folder, chain, 100_000)
    paths[1].write_bytes(lite_chain(10_000))
    ours, peer = [], []
    for _ in range(8):
        ours.append([measured("scale", "optimised", path) for path in paths])
        peer.append(measured("peers", "seconds", "onnxruntime", paths[0], folder / "out.onnx"))
    for path, runs in zip(paths, zip(*ours, strict=True), strict=True):
        print(f"{path.name}: {_spread([run[0][0] for run in runs])}; the best: {_described(min(runs))}")
    print(f"{paths[0].name} in onnxruntime: {_spread([run[0] for run in peer])}, {peer[0][1]:.0f} MiB", flush=True)


def _spread(seconds):
    return f"mean {np.mean(seconds):.2f} s, from {min(seconds):.2f} to {max(seconds):.2f}"


def seconds_at(source, opset):
    start = time.perf_counter()
    explorer.load(source, opset=int(opset) or None).run()
    return time.perf_counter() - start


def opsets(_):
    for name in real_models.NAMES:
        rounds = [[measured("scale", "seconds_at", real_models.path(name), n)[0] for n in (0, 21)] for _ in range(5)]
        own, converted = map(min, zip(*rounds, strict=True))
        print(f"{name} at opset 21: {converted:.2f} s, {converted / own:.1f} times a plain run", flush=True)


def first_picture(source):
    from explorer.render.diagram import step_diagrams

    start = time.perf_counter()
    for diagram in step_diagrams(explorer.load(source).step()):
        diagram.svg()
    return time.perf_counter() - start


def weights(folder, layers=64, width=4096):
    """4 GiB of external weights, every one of which is scaled."""
    g, numbers = explorer.Sketch(), np.random.default_rng(0).normal(0, width**-0.5, (width, width)).astype(np.float32)
    y = g.input(1, width)
    for index in range(layers):
        y = g.Relu(g.Mul(g.MatMul(y, g.input(width, width, name=f"w{index}")), g.weight(width)))
    model = g.model(y)
    del model.graph.input[1:]
    with (folder / "weights.bin").open("wb") as file:
        for index in range(layers):
            tensor = helper.make_tensor(f"w{index}", onnx.TensorProto.FLOAT, [0], [])
            tensor.dims[:], tensor.data_location = numbers.shape, onnx.TensorProto.EXTERNAL
            for key, value in (("location", "weights.bin"), ("offset", file.tell()), ("length", numbers.nbytes)):
                tensor.external_data.add(key=key, value=str(value))
            model.graph.initializer.append(tensor)
            np.roll(numbers, index).tofile(file)
        os.fsync(file)  # Or the disk is still busy with these while the picture is timed.
    onnx.save(model, folder / "in.onnx")
    print(
        "4 GiB of weights: first picture {:.2f} s, {:.0f} MiB".format(
            *measured("scale", "first_picture", folder / "in.onnx")
        )
    )
    print("  simplified and saved:", _described(measured("scale", "optimised", folder / "in.onnx")))


def imports(_):
    code = "import onnx, time; t = time.perf_counter(); import explorer; print(time.perf_counter() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(7)]
    print(f"import explorer after onnx: {sorted(times)[3]:.3f} s")


if __name__ == "__main__":
    for part in (imports, chains, opsets, shapes, weights):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
