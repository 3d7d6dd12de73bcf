"""Passes that spell an op in simpler ones. With a target, each takes only the ops that it lacks."""

from explorer.passes.lowering.decompose_hard_swish import DecomposeHardSwish
from explorer.passes.lowering.resolve_batch_matmul import ResolveBatchMatmul
from explorer.rewrite import Pass
from explorer.targets.decompositions.activations import DecomposeClip, DecomposeHardSigmoid, DecomposeSoftplus
from explorer.targets.decompositions.arithmetic import DecomposeGemm, DecomposePower, RespellArithmetic
from explorer.targets.decompositions.einsum import DecomposeEinsum
from explorer.targets.decompositions.expand_function import ExpandFunction
from explorer.targets.decompositions.grid_sample import DecomposeGridSample
from explorer.targets.decompositions.norms import DecomposeBatchNorm, DecomposeLpNorm, DecomposeNorm
from explorer.targets.decompositions.recurrent import UnrollRecurrent
from explorer.targets.decompositions.reductions import DecomposeGlobalPool, DecomposeLogSumExp
from explorer.targets.decompositions.scattering import DecomposeScatterNd, DecomposeTrilu
from explorer.targets.decompositions.shapes import DecomposeSequenceAt, DecomposeSplit, RespellAsReshape

DECOMPOSITIONS: tuple[type[Pass], ...] = (
    ResolveBatchMatmul,
    DecomposeHardSwish,
    DecomposeHardSigmoid,
    DecomposeClip,
    DecomposeSoftplus,
    DecomposeBatchNorm,
    DecomposeNorm,
    DecomposeLpNorm,
    DecomposeGlobalPool,
    DecomposeLogSumExp,
    DecomposeGemm,
    DecomposeEinsum,
    DecomposePower,
    RespellArithmetic,
    UnrollRecurrent,
    DecomposeGridSample,
    DecomposeScatterNd,
    DecomposeTrilu,
    DecomposeSplit,
    DecomposeSequenceAt,
    RespellAsReshape,
    # Last, for whatever has no better spelling of its own.
    ExpandFunction,
)
