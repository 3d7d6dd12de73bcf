"""Which passes run, and in what order."""

from explorer.passes.folding.fold_constants import FoldConstants
from explorer.passes.fusion.fuse_conv_mul import FuseConvMul
from explorer.passes.fusion.fuse_mul_conv import FuseMulConv
from explorer.passes.layout.cancel_transposes import CancelTransposes
from explorer.passes.lowering.decompose_hard_swish import DecomposeHardSwish
from explorer.passes.lowering.lower_average_pool import LowerAveragePool
from explorer.passes.lowering.resolve_batch_matmul import ResolveBatchMatmul
from explorer.rewrite import Pass

SIMPLIFY: tuple[type[Pass], ...] = (
    FoldConstants,
    FuseConvMul,
    FuseMulConv,
    CancelTransposes,
)

LOWER: tuple[type[Pass], ...] = (
    FoldConstants,
    FuseConvMul,
    FuseMulConv,
    DecomposeHardSwish,
    ResolveBatchMatmul,
    LowerAveragePool,
    CancelTransposes,
)

PIPELINES = {"simplify": SIMPLIFY, "lower": LOWER}
BUILT_IN = tuple(dict.fromkeys(SIMPLIFY + LOWER))
