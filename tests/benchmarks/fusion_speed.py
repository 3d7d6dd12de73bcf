"""What each transformer pass does alone to the time in onnxruntime, where no other gain can hide a loss."""

import sys

import numpy as np

import explorer
from tests import support
from tests.benchmarks.runtime_speed import MOST_SLOWDOWN, changes

WIDTH, HEADS, HEAD_SIZE = 512, 8, 64


def swish(g, tokens):
    """In its feed-forward layer. Alone, onnxruntime's Swish takes half as long again as the two ops."""
    x = g.input(1, tokens, WIDTH)
    gate, up = (g.MatMul(x, g.weight(WIDTH, 2 * WIDTH, between=(-0.1, 0.1))) for _ in range(2))
    return g.MatMul(g.Mul(g.Mul(gate, g.Sigmoid(gate)), up), g.weight(2 * WIDTH, WIDTH))


def rms_norm(g, tokens):
    x = g.input(1, tokens, WIDTH)
    return g.Mul(g.Div(x, g.Sqrt(g.Add(g.ReduceMean(g.Pow(x, 2.0), [-1]), 1e-5))), g.weight(WIDTH))


def rotary_embedding(g, tokens):
    """On queries and keys, which share their tables."""
    half = HEAD_SIZE // 2
    angles = g.Concat(*[g.input(1, tokens, half)] * 2, axis=-1)
    cos, sin = g.Cos(angles), g.Sin(angles)

    def rotated(x):
        turned = g.Concat(g.Neg(g.Slice(x, [half], [HEAD_SIZE], [-1])), g.Slice(x, [0], [half], [-1]), axis=-1)
        return g.Add(g.Mul(x, cos), g.Mul(turned, sin))

    return [rotated(g.input(1, HEADS, tokens, HEAD_SIZE)) for _ in "qk"]


def attention(g, tokens):
    q, (k, v) = g.input(1, HEADS, tokens, HEAD_SIZE), (g.input(1, HEADS, 256, HEAD_SIZE) for _ in "kv")
    scores = g.Mul(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), 0.125)
    return g.MatMul(g.Softmax(g.Add(scores, g.weight(1, 1, tokens, 256))), v)


def projections(g, tokens):
    x = g.input(1, tokens, WIDTH)
    return [g.Add(g.MatMul(x, g.weight(WIDTH, WIDTH)), g.weight(WIDTH)) for _ in "qkv"]


CASES = {
    "fuse_swish": swish,
    "fuse_rms_norm": rms_norm,
    "fuse_rotary_embedding": rotary_embedding,
    "fuse_attention": attention,
    "join_projections": projections,
}
COLUMNS = [(dtype, tokens) for dtype in (np.float32, np.float16) for tokens in (1, 256)]


def measured(pass_name, dtype, tokens):
    model = support.sketched(lambda g: CASES[pass_name](g, tokens), opset=24, dtype=dtype)
    ex = explorer.load(model).run()
    if pass_name not in {step.pass_name for step in ex.steps}:
        return None
    return changes(model.SerializeToString(), [support.saved(ex).SerializeToString()], support.seeded_inputs(model))[0]


def main(names):
    slower = []
    print("| Pass |", *(f"{np.dtype(dtype)}, {tokens} |" for dtype, tokens in COLUMNS))
    for name in names or CASES:
        row = [measured(name, *column) for column in COLUMNS]
        cells = ("declines |" if each is None else "{:+.0%} ± {:.0%} |".format(*each) for each in row)
        print(f"| {name} |", *cells, flush=True)
        slower += [name] * any(change - noise > MOST_SLOWDOWN for change, noise in filter(None, row))
    if slower:
        sys.exit(f"More than {MOST_SLOWDOWN:.0%} slower: {', '.join(slower)}")


if __name__ == "__main__":
    main(sys.argv[1:])
