"""Passes that turn an ONNX op into TFLite's built-in ops, which Circle shares. They need the extra `tflite`."""

from explorer.rewrite import Pass
from explorer.targets.converters.activations import ConvertClip, ConvertSoftmax, ConvertUnary
from explorer.targets.converters.arithmetic import ConvertArithmetic, ConvertCast, ConvertDivision, ConvertPower
from explorer.targets.converters.blocks import ConvertBlockShuffle, ConvertChannelShuffle, ConvertLrn
from explorer.targets.converters.convolutions import ConvertConv
from explorer.targets.converters.cutting import ConvertConcat, ConvertPad, ConvertSlice, ConvertSplit
from explorer.targets.converters.finishing import FuseTransposeDense, TransposeToReshape
from explorer.targets.converters.gathering import ConvertGather, ConvertGatherElements, ConvertGatherNd
from explorer.targets.converters.pools import ConvertAveragePool, ConvertMaxPool
from explorer.targets.converters.products import ConvertGemm, ConvertMatmul
from explorer.targets.converters.reductions import ConvertArgExtreme, ConvertCumSum, ConvertReduction, ConvertTopK
from explorer.targets.converters.resizing import ConvertResize
from explorer.targets.converters.shapes import ConvertFilling, ConvertReshape, ConvertShape, ConvertTranspose
from explorer.targets.converters.transposed_convolutions import ConvertConvTranspose

CONVERTERS: tuple[type[Pass], ...] = (
    # The ops that are bound to a layout, each of which brings two transposes.
    ConvertConv,
    ConvertConvTranspose,
    ConvertMaxPool,
    ConvertAveragePool,
    ConvertResize,
    ConvertBlockShuffle,
    ConvertChannelShuffle,
    ConvertLrn,
    # The ops that work in any layout.
    ConvertGemm,
    ConvertMatmul,
    ConvertUnary,
    ConvertClip,
    ConvertArithmetic,
    ConvertDivision,
    ConvertPower,
    ConvertCast,
    ConvertReduction,
    ConvertSoftmax,
    ConvertArgExtreme,
    ConvertTopK,
    ConvertCumSum,
    ConvertConcat,
    ConvertSplit,
    ConvertSlice,
    ConvertPad,
    ConvertGather,
    ConvertGatherElements,
    ConvertGatherNd,
    ConvertShape,
    ConvertFilling,
    ConvertTranspose,
    # Last, since it has to see which of its readers work in place.
    ConvertReshape,
    # For the transposes that met no other.
    FuseTransposeDense,
    TransposeToReshape,
)
