"""Sorts a network's nodes into the few classes by which its time is accounted for."""

import math
from enum import StrEnum
from typing import Any


class NodeClass(StrEnum):
    """A kernel that fuses nodes of several classes counts as the first of them here."""

    TRANSPOSED = "transposed convolution"
    WINDOW = "k x k convolution"
    GROUPED = "grouped convolution"
    DEPTHWISE = "depthwise convolution"
    POINTWISE = "1 x 1 convolution"
    PRODUCT = "matrix products"
    ATTENTION = "attention"
    POOLING = "pooling"
    NORMALISATION = "normalisation"
    OTHER = "element-wise and copies"


def convolution_class(image: list[int], weights: list[int]) -> NodeClass:
    _, channels_in_group, *window = weights
    if channels_in_group < image[1]:
        return NodeClass.DEPTHWISE if channels_in_group == 1 else NodeClass.GROUPED
    return NodeClass.POINTWISE if math.prod(window) == 1 else NodeClass.WINDOW


def class_of(node: dict[str, Any]) -> NodeClass:
    """`node` is from ONNX Runtime's profile."""
    shapes = [shape for tensor in node["input_type_shape"] for shape in tensor.values()]
    match node["op_name"]:
        case "Conv":
            return convolution_class(*shapes[:2])
        case "ConvTranspose":
            return NodeClass.TRANSPOSED
        case "MatMul" | "Gemm":
            return NodeClass.ATTENTION if len(shapes[1]) > 2 else NodeClass.PRODUCT
        case "Softmax":
            return NodeClass.ATTENTION
        case "MaxPool" | "AveragePool" | "GlobalAveragePool" | "ReduceMean":
            return NodeClass.POOLING
        case "LayerNormalization":
            return NodeClass.NORMALISATION
    return NodeClass.OTHER
