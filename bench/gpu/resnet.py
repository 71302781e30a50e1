"""ResNet-50 with its normalisations folded, described once for ONNX and for PyTorch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

IMAGE_SHAPE = [1, 3, 224, 224]
CLASSES = 1000
FEATURES = 2048

Value = TypeVar("Value")


@dataclass(frozen=True)
class Conv:
    name: str
    inputs: int
    outputs: int
    size: int = 1
    stride: int = 1
    relu: bool = True


# Takes a layer, its input, and what to add before the activation.
Convolve = Callable[[Conv, Value, Value | None], Value]


def features(x: Value, convolve: Convolve[Value], max_pool: Callable[[Value], Value]) -> Value:
    """All before the global pooling."""
    x = max_pool(convolve(Conv("stem", 3, 64, 7, 2), x, None))
    channels = 64
    for width, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            name, stride = f"{width}.{block}", 2 if block == 0 and width > 64 else 1
            y = convolve(Conv(f"{name}.in", channels, width), x, None)
            y = convolve(Conv(f"{name}.window", width, width, 3, stride), y, None)
            if block == 0:
                x = convolve(Conv(f"{name}.shortcut", channels, 4 * width, 1, stride, relu=False), x, None)
            x = convolve(Conv(f"{name}.out", width, 4 * width), y, x)
            channels = 4 * width
    return x


def weight_shapes() -> dict[str, tuple[int, ...]]:
    """In the order in which the weights lie in their file."""
    shapes: dict[str, tuple[int, ...]] = {}

    def note(conv: Conv, x: str, _: str | None) -> str:
        shapes[conv.name] = (conv.outputs, conv.inputs, conv.size, conv.size)
        shapes[f"{conv.name}.bias"] = (conv.outputs,)
        return x

    features("", note, str)
    return shapes | {"classes": (CLASSES, FEATURES), "classes.bias": (CLASSES,)}


def random_weights() -> dict[str, NDArray[np.float32]]:
    """Scaled so that the activations neither fade nor explode."""
    random = np.random.default_rng(0)
    weights = {}
    for name, shape in weight_shapes().items():
        gain = 0.1 if name.endswith(".out") else 2
        deviation = 0.1 if len(shape) == 1 else math.sqrt(gain / math.prod(shape[1:]))
        weights[name] = random.standard_normal(shape, np.float32) * np.float32(deviation)
    return weights
