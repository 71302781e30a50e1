"""A case's tensors as the libraries take them, and the way back to the layout of its .lw file."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench.operators.cases import Case

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Form:
    """One way for a library to run a case. Only `run` is timed."""

    run: Callable[[], object]
    # Runs, and returns the output in the problem's layout.
    output: Callable[[], Array]


# Each is made only when its turn comes, so that no other's threads spin beside it.
Forms = dict[str, Callable[[], Form]]


def channels_last(image: Array) -> Array:
    return np.moveaxis(image, 1, -1)


@dataclass(frozen=True)
class Convolution:
    """Channels come first. There is a stride, a padding and a dilation for each spatial dimension."""

    image: Array
    weights: Array
    strides: list[int]
    padding: list[int]
    dilations: list[int]
    groups: int = 1
    transposed: bool = False
    bias: Array | None = None
    relu: bool = False
    restore: Callable[[Array], Array] = channels_last


@dataclass(frozen=True)
class Product:
    matrix: Array
    weights: Array


@dataclass(frozen=True)
class Norm:
    matrix: Array


@dataclass(frozen=True)
class Scores:
    """Both are [position, head, dimension], since the transposes are part of the job."""

    query: Array
    key: Array


Problem = Convolution | Product | Norm | Scores


def convolution(image: Array, weights: Array, dims: dict[str, int]) -> Convolution:
    """From a channels-last image, and weights whose last two axes are the input and output channels."""
    rank = image.ndim - 2
    return Convolution(
        np.moveaxis(image, -1, 1),
        np.moveaxis(weights, (-1, -2), (0, 1)),
        strides=[dims["S"]] * rank,
        padding=[dims["P"]] * rank,
        dilations=[1] * rank,
    )


def capsule_convolution(image: Array, weights: Array, dims: dict[str, int]) -> Convolution:
    """No library has it, but it is a plain one with the capsules' rows as batch and columns as channels."""
    size, window, capsule = dims["H"], dims["K"], image.shape[3]
    plain = convolution(
        np.moveaxis(image[0], 2, 0).reshape(capsule, size, size, -1),
        weights.swapaxes(3, 4).reshape(window, window, capsule * dims["CI"], -1),
        dims,
    )
    return replace(plain, restore=lambda result: result.transpose(2, 3, 0, 1))


def as_problem(case: Case, inputs: dict[str, Array]) -> Problem:
    if case.operator == "TBG":
        return Scores(inputs["Query"][0], inputs["Key"][0])
    if case.operator == "NRM":
        return Norm(inputs["X"][0])
    x, w, dims = inputs["X"], inputs["W"], case.dims
    match case.operator:
        case "GMM":
            return Product(x[0], w)
        case "C1D":  # as an image of one row, for which the libraries have their best code
            row = convolution(x[:, None], w[None], dims)
            return replace(row, strides=[1, dims["S"]], padding=[0, dims["P"]])
        case "DIL":
            return replace(convolution(x, w, dims), dilations=[2, 2])
        case "GRP":
            return replace(convolution(x, w.reshape(*w.shape[:3], -1), dims), groups=w.shape[3])
        case "DEP":
            return replace(convolution(x, w[:, :, None], dims), groups=dims["C"])
        case "T2D":
            return replace(convolution(x, w.swapaxes(2, 3), {"S": 2, "P": 1}), transposed=True)
        case "CAP":
            return capsule_convolution(x, w, dims)
        case "ConvLayer":  # with the normalisation folded into the weights, as both libraries do it
            return replace(convolution(x, w * inputs["Scale"], dims), bias=inputs["Shift"], relu=True)
        case _:
            return convolution(x, w, dims)


def restored(problem: Problem, output: Array) -> Array:
    """The output's elements in the order of the .lw file's."""
    return (problem.restore(output) if isinstance(problem, Convolution) else output).ravel()
