"""Seeded ONNX graphs made of what the passes look for, and of what only looks like it.

case = random_case(seed)
ex = explorer.load(case.model, **case.options).run()
problem = mismatch(case, saved(ex))
"""

from tests.random_graphs.cases import Case, random_case, random_graph
from tests.random_graphs.comparison import mismatch

__all__ = ["Case", "mismatch", "random_case", "random_graph"]
