"""One random graph converted to TFLite, with LiteRT's results held against onnxruntime's."""

import numpy as np

import explorer
from tests.random_graphs import random_case
from tests.random_graphs.comparison import outputs_mismatch
from tests.targets.support import KERNELS, in_litert, saved_bytes, turned

_FLOOR = 2.0**-23
"""The Sigmoid of onnxruntime is exact only beside 1, and gives 0 where LiteRT gives 1e-11."""


def converts(seed):
    """Whether the graph was converted whole, which must then be right. A third of the seeds keep their open lengths."""
    case, channels_last = random_case(seed, is_tame=True), seed % 2 == 1
    if not (filled := [feed for feed in case.feeds if all(array.size for array in feed.values())]):
        return False
    shapes = {name: array.shape for name, array in filled[0].items()} if seed % 3 else {}
    case = case._replace(feeds=[feed for feed in filled if all(feed[name].shape == shapes[name] for name in shapes)])
    target = explorer.Target("tflite", channels_last=channels_last)
    ex = explorer.load(case.model, target=target, input_shapes=shapes).run()
    if left := ex.unsupported():
        assert all(verdict.status == "declined" and verdict.reason for verdict in left)
        return False
    content, names = saved_bytes(ex), [value.name for value in case.model.graph.output]
    for kernels in KERNELS:
        feeds = ({name: turned(array, channels_last) for name, array in feed.items()} for feed in case.feeds)
        results = [[_turned_back(y, channels_last) for y in in_litert(content, feed, names, kernels)] for feed in feeds]
        problem = outputs_mismatch(case, results, floor=_FLOOR)
        assert problem is None, f"seed {seed}, {kernels.name}: {problem}"
    return True


def _turned_back(array, channels_last):
    return np.moveaxis(array, 3, 1) if channels_last and array.ndim == 4 else array
