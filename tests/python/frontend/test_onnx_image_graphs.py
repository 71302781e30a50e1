"""Seeded graphs of convolutions, pools, gates and concatenations, compared with ONNX Runtime."""

import numpy as np
import pytest

from onnx_graphs import assert_matches_onnx_runtime, node, noise


class Builder:
    """Adds random layers, each of which takes and gives the name of an image."""

    def __init__(self, seed, channels):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.weights, self.channels = [], {}, {"x": channels}

    def add(self, op, inputs, channels=None, **attributes):
        result = f"t{len(self.nodes)}"
        self.nodes.append(node(op, inputs, [result], **attributes))
        self.channels[result] = channels or self.channels[inputs[0]]
        return result

    def weight(self, *shape, scale=1.0, offset=0.0):
        name = f"w{len(self.weights)}"
        self.weights[name] = (self.rng.uniform(-1, 1, shape) * scale + offset).astype(np.float32)
        return name

    def conv(self, x, filters=None):
        filters = filters or int(self.rng.choice([3, 8, 20, 32]))
        size = int(self.rng.choice([1, 1, 3]))
        w = self.weight(filters, self.channels[x], size, size, scale=2 / size / self.channels[x] ** 0.5)
        bias = [self.weight(filters)] if self.rng.integers(2) else []
        return self.add("Conv", [x, w, *bias], filters, pads=[size // 2] * 4)

    def activated(self, x):
        statistics = [self.weight(self.channels[x], offset=offset) for offset in (0, 0, 0, 2)]
        return self.add("Relu", [self.add("BatchNormalization", [x, *statistics])])

    def pool(self, x, stride=1):
        window = {"kernel_shape": [3, 3], "strides": [stride] * 2, "pads": [1] * 4}
        if self.rng.integers(3) == 0:
            return self.add("MaxPool", [x], **window)
        return self.add("AveragePool", [x], count_include_pad=int(self.rng.integers(2)), **window)

    def concat(self, parts):
        return self.add("Concat", parts, sum(self.channels[part] for part in parts), axis=1)

    def block(self, x):
        match self.rng.integers(4):
            case 0:
                features = [x, self.conv(self.activated(x))]
                features.append(self.conv(self.activated(self.concat(features))))
                return self.concat(features)
            case 1:
                return self.concat([self.conv(x), self.conv(self.pool(x)), self.pool(x)])
            case 2:
                gate = self.conv(self.add("GlobalAveragePool", [x]), self.channels[x])
                return self.conv(self.add("Mul", [x, self.add("HardSigmoid", [gate])]))
            case _:
                return self.pool(self.conv(self.activated(x)), stride=2)


@pytest.mark.parametrize("seed", range(12))
def test_random_blocks(seed):
    builder = Builder(seed, channels=12)
    blocks = ["x"]
    for _ in range(3):
        blocks.append(builder.block(blocks[-1]))
    inputs = {"x": noise(1 + seed % 2, 12, 21, 26)}
    outputs = blocks[-1:] if seed % 3 else blocks[-2:]
    assert_matches_onnx_runtime(builder.nodes, inputs, builder.weights, outputs=outputs)
