"""Which passes run, and in what order."""

from explorer.passes.affine.fuse_affine_norm import FuseAffineNorm
from explorer.passes.affine.fuse_norm_add import FuseNormAdd
from explorer.passes.affine.fuse_norm_mul import FuseNormMul
from explorer.passes.affine.merge_affine import MergeAffine
from explorer.passes.affine.merge_scales import MergeScales
from explorer.passes.affine.merge_shifts import MergeShifts
from explorer.passes.attention.fuse_attention import FuseAttention
from explorer.passes.attention.fuse_grouped_heads import FuseGroupedHeads
from explorer.passes.attention.fuse_head_split import FuseHeadSplit
from explorer.passes.attention.fuse_kv_cache import FuseKvCache
from explorer.passes.attention.fuse_rotary_embedding import FuseRotaryEmbedding
from explorer.passes.attention.join_projections import JoinProjections
from explorer.passes.cleanup.cancel_quantizers import CancelQuantizers
from explorer.passes.cleanup.merge_casts import MergeCasts
from explorer.passes.cleanup.merge_clips import MergeClips
from explorer.passes.cleanup.merge_duplicate_constants import MergeDuplicateConstants
from explorer.passes.cleanup.merge_duplicate_ops import MergeDuplicateOps
from explorer.passes.cleanup.remove_dead_nodes import RemoveDeadNodes
from explorer.passes.cleanup.remove_dropout import RemoveDropout
from explorer.passes.cleanup.remove_empty_parts import RemoveEmptyParts
from explorer.passes.cleanup.remove_full_scatter import RemoveFullScatter
from explorer.passes.cleanup.remove_identity import RemoveIdentity
from explorer.passes.cleanup.remove_neutral import RemoveNeutral
from explorer.passes.cleanup.remove_no_op import RemoveNoOp
from explorer.passes.cleanup.remove_unused_constants import RemoveUnusedConstants
from explorer.passes.cleanup.remove_zero_state import RemoveZeroState
from explorer.passes.folding.fold_constants import FoldConstants
from explorer.passes.folding.fold_expand_target import FoldExpandTarget
from explorer.passes.folding.fold_reshape_target import FoldReshapeTarget
from explorer.passes.folding.fold_shapes import FoldShapes
from explorer.passes.folding.inline_function import InlineFunction
from explorer.passes.folding.inline_if import InlineIf
from explorer.passes.folding.resolve_cast_like import ResolveCastLike
from explorer.passes.folding.resolve_split_sequence import ResolveSplitSequence
from explorer.passes.folding.reuse_shapes import ReuseShapes
from explorer.passes.fusion.fuse_add_conv import FuseAddConv
from explorer.passes.fusion.fuse_batch_norm_conv import FuseBatchNormConv
from explorer.passes.fusion.fuse_conv_add import FuseConvAdd
from explorer.passes.fusion.fuse_conv_add_mul import FuseConvAddMul
from explorer.passes.fusion.fuse_conv_batch_norm import FuseConvBatchNorm
from explorer.passes.fusion.fuse_conv_div import FuseConvDiv
from explorer.passes.fusion.fuse_conv_mul import FuseConvMul
from explorer.passes.fusion.fuse_div_conv import FuseDivConv
from explorer.passes.fusion.fuse_matmul_add import FuseMatmulAdd
from explorer.passes.fusion.fuse_mul_add_conv import FuseMulAddConv
from explorer.passes.fusion.fuse_mul_conv import FuseMulConv
from explorer.passes.fusion.fuse_pad import FusePad
from explorer.passes.fusion.fuse_scale_downstream import FuseScaleDownstream
from explorer.passes.fusion.fuse_scale_upstream import FuseScaleUpstream
from explorer.passes.layout.cancel_transposes import CancelTransposes
from explorer.passes.layout.fuse_transpose_gemm import FuseTransposeGemm
from explorer.passes.layout.merge_concats import MergeConcats
from explorer.passes.layout.merge_reshapes import MergeReshapes
from explorer.passes.layout.merge_slices import MergeSlices
from explorer.passes.layout.move_reshapes import MoveReshapes
from explorer.passes.layout.move_transposes import MoveTransposes
from explorer.passes.layout.sink_transposes import SinkTransposes
from explorer.passes.lowering.decompose_hard_swish import DecomposeHardSwish
from explorer.passes.lowering.lower_average_pool import LowerAveragePool
from explorer.passes.lowering.resolve_batch_matmul import ResolveBatchMatmul
from explorer.passes.recognition.fuse_activation import FuseActivation
from explorer.passes.recognition.fuse_gelu import FuseGelu
from explorer.passes.recognition.fuse_hard_sigmoid import FuseHardSigmoid
from explorer.passes.recognition.fuse_hard_swish import FuseHardSwish
from explorer.passes.recognition.fuse_layer_norm import FuseLayerNorm
from explorer.passes.recognition.fuse_min_max import FuseMinMax
from explorer.passes.recognition.fuse_rms_norm import FuseRmsNorm
from explorer.passes.recognition.fuse_swish import FuseSwish
from explorer.rewrite import Pass

SIMPLIFY: tuple[type[Pass], ...] = (
    # Clean up and fold first, which uncovers the patterns of the rest.
    InlineFunction,
    RemoveDeadNodes,
    RemoveIdentity,
    RemoveDropout,
    RemoveZeroState,
    ResolveCastLike,
    FoldConstants,
    FoldShapes,
    InlineIf,
    ResolveSplitSequence,
    FoldReshapeTarget,
    FoldExpandTarget,
    RemoveEmptyParts,
    RemoveFullScatter,
    RemoveNoOp,
    RemoveNeutral,
    MergeCasts,
    CancelQuantizers,
    MergeDuplicateOps,
    ReuseShapes,
    # Recognise formulas before a fusion takes one of their constants.
    FuseMinMax,
    FuseHardSwish,
    FuseHardSigmoid,
    FuseGelu,
    FuseSwish,
    FuseLayerNorm,
    FuseRmsNorm,
    FuseRotaryEmbedding,
    FuseAttention,
    FuseGroupedHeads,
    FuseKvCache,
    FuseHeadSplit,
    # Prefer the layer before an op to the one after it: that works whatever the padding.
    FuseConvBatchNorm,
    FuseConvMul,
    FuseConvDiv,
    FuseConvAdd,
    FuseMatmulAdd,
    FuseConvAddMul,
    FuseNormMul,
    FuseNormAdd,
    MergeScales,
    MergeShifts,
    MergeAffine,
    FuseAddConv,
    FuseMulConv,
    FuseDivConv,
    FuseBatchNormConv,
    FuseMulAddConv,
    FuseScaleUpstream,
    FuseScaleDownstream,
    FuseAffineNorm,
    FusePad,
    MergeClips,
    CancelTransposes,
    MoveTransposes,
    SinkTransposes,
    FuseTransposeGemm,
    MergeReshapes,
    MoveReshapes,
    MergeConcats,
    MergeSlices,
    FuseActivation,
    JoinProjections,
    # Last, since a fusion has to copy a weight that is shared.
    MergeDuplicateConstants,
    RemoveUnusedConstants,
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
