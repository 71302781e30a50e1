"""Draws small image networks and awkward inputs for them, and works out their results a node at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import loopwright
from onnx_graphs import model_of, node


@dataclass
class Value:
    """Elements, and for each the sum of the magnitudes of all the terms that went into it."""

    elements: np.ndarray
    terms: np.ndarray


@dataclass
class Step:
    op: str
    inputs: list[str]
    # From a function that runs the node on other inputs, and from its inputs and result, the result's terms.
    terms: Callable
    attributes: dict = field(default_factory=dict)


def linear(run, inputs, result):
    return run(*(value.terms for value in inputs))


def added(run, inputs, result):
    return sum(value.terms for value in inputs) + np.abs(result)


def root(run, inputs, result):
    # Where rounding could flip the sign, nothing is known.
    (x,) = inputs
    is_clear = np.abs(x.elements) > 1e-3 * x.terms
    return np.where(x.terms == 0, 0, np.where(is_clear, x.terms / np.sqrt(np.abs(x.elements)), np.inf))


def softmax(run, inputs, result):
    # An error in the scores changes each weight in proportion, until it is large enough to pick another one.
    largest = inputs[0].terms.max(-1, keepdims=True)
    return np.where(largest < 1e3, np.abs(result) * (1 + 2 * largest) + 1e-30, np.inf)


def normalised(run, inputs, result):
    x = inputs[0]
    deviation = np.sqrt(x.elements.astype(np.float64).var(-1, keepdims=True) + 1e-5)
    return (1 + np.abs(result)) * x.terms.max(-1, keepdims=True) / deviation


class Network:
    def __init__(self, random):
        self.random = random
        side = int(random.integers(17, 27))
        self.shapes = {"x": (1, int(random.choice([16, 32])), side, side)}
        self.weights = {}
        self.steps = {}
        self.last = "x"
        self.window()
        layers = [
            self.window,
            self.mix,
            self.scale,
            self.pool,
            self.activate,
            self.skip,
            self.rows,
            self.attend,
        ]
        for layer in random.choice(layers, random.integers(2, 5)):
            layer()

    def add(self, op, inputs, terms, shape=None, **attributes):
        name = f"v{len(self.steps)}"
        self.steps[name] = Step(op, inputs, terms, attributes)
        self.shapes[name] = shape or self.shapes[self.last]
        self.last = name
        return name

    def constant(self, array):
        name = f"w{len(self.weights)}"
        self.weights[name] = np.asarray(array, np.float32)
        return name

    def convolve(self, filters, taps, groups=1):
        _, channels, *sides = self.shapes[self.last]
        weights = self.random.standard_normal((filters, channels // groups, taps, taps))
        weights = [weights / 8, weights / 8, np.abs(weights) / 64, np.round(weights)][self.random.integers(4)]
        inputs = [self.last, self.constant(weights)]
        self.add("Conv", inputs, linear, (1, filters, *sides), pads=[taps // 2] * 4, group=groups)

    def window(self):
        channels = self.shapes[self.last][1]
        self.convolve(channels, 3, groups=channels if self.random.random() < 0.2 else 1)

    def mix(self):
        self.convolve(int(self.random.choice([16, 24])), 1)
        if self.random.random() < 0.5:
            self.pool()

    def scale(self):
        gain, shift = self.random.standard_normal((2, self.shapes[self.last][1], 1, 1))
        self.add("Mul", [self.last, self.constant(gain)], linear)
        self.add("Add", [self.last, self.constant(shift)], added)

    def pool(self):
        *outer, side, _ = self.shapes[self.last]
        op = self.random.choice(["AveragePool", "MaxPool"])
        self.add(op, [self.last], linear, (*outer, side // 2, side // 2), kernel_shape=[2, 2], strides=[2, 2])

    def activate(self):
        op = self.random.choice(["Relu", "LeakyRelu", "Sigmoid", "Sqrt"])
        self.add(op, [self.last], root if op == "Sqrt" else added)

    def skip(self):
        alike = [name for name, shape in self.shapes.items() if shape == self.shapes[self.last]]
        self.add(self.random.choice(["Add", "Sub"]), [self.last, self.random.choice(alike)], added)

    def rows(self):
        self.add("Mul", [self.last, self.constant(0.37)], linear)
        if self.random.random() < 0.5:
            self.add("Softmax", [self.last], softmax)
        else:
            self.add(
                "LayerNormalization",
                [self.last, self.constant(np.ones(self.shapes[self.last][-1]))],
                normalised,
            )

    def attend(self):
        x = self.last
        self.add("MatMul", [x, x], linear)
        self.add("Mul", [self.last, self.constant(0.01)], linear)
        self.add("Softmax", [self.last], softmax)
        self.add("MatMul", [self.last, x], linear)

    def session(self, names, inputs, **options):
        nodes = [
            node(step.op, step.inputs, [name], **step.attributes)
            for name in names
            for step in [self.steps[name]]
        ]
        arrays = {
            name: np.empty(self.shapes.get(name) or self.weights[name].shape, np.float32) for name in inputs
        }
        weights = {name: array for name, array in self.weights.items() if name not in inputs}
        model = model_of(nodes, arrays, weights, outputs=names[-1:])
        return loopwright.InferenceSession(model.SerializeToString(), threads=2, **options)

    def optimised(self, images):
        session = self.session(list(self.steps), ["x"])
        return [session.run(None, {"x": image})[0] for image in images]

    def plain(self, images):
        """Each node is a model of its own, whose weights are inputs, so that nothing can be optimised."""
        states = [
            {name: Value(array, np.abs(array)) for name, array in (self.weights | {"x": image}).items()}
            for image in images
        ]
        for name, step in self.steps.items():
            session = self.session([name], step.inputs)

            def run(*arrays, session=session, step=step):
                return session.run(None, dict(zip(step.inputs, arrays, strict=True)))[0]

            for values in states:
                inputs = [values[source] for source in step.inputs]
                result = run(*(value.elements for value in inputs))
                values[name] = Value(result, np.asarray(step.terms(run, inputs, result), np.float32))
        return [values[self.last] for values in states]


def awkward_images(random, shape):
    """By kind."""

    def base():
        return (random.standard_normal(shape) if random.random() < 0.5 else random.random(shape)).astype(
            np.float32
        )

    def with_cells(value):
        image = base()
        image.flat[random.integers(image.size, size=2)] = value
        return image

    def with_region(value):
        image = base()
        image[..., random.integers(3, 9) :, random.integers(3, 9) :] = value
        return image

    return {
        "ordinary": base(),
        "whole": np.round(4 * base()),
        "mask": (random.random(shape) < 0.01).astype(np.float32),
        "zeros": with_region(0),
        "no data": with_region(-9999),
        "outlier": with_cells(10.0 ** random.integers(4, 12)),
        "nan": with_cells(np.nan),
        "infinity": with_cells(random.choice([np.inf, -np.inf])),
    }
