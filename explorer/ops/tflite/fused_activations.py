"""The activations that TFLite ops can apply themselves. Passes import this also where the extra is not installed."""

import math

ACTIVATION = "fused_activation_function"

CLAMPS = {"RELU": (0.0, math.inf), "RELU6": (0.0, 6.0), "RELU_N1_TO_1": (-1.0, 1.0), "RELU_0_TO_1": (0.0, 1.0)}
"""The ops that hold their input within a range."""

FUSABLE_ACTIVATIONS = ("RELU", "RELU6", "RELU_N1_TO_1")
"""The schema also lists TANH and SIGN_BIT, which most kernels ignore."""

APPLIES_ACTIVATION = frozenset(
    {"ADD", "SUB", "MUL", "DIV", "CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"}
    | {"AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"}
)
"""The ops whose kernels clamp their result. In a recurrent op the same option names the cell's own activation."""
