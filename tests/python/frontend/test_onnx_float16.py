"""Where a float16 value is rounded, whatever is fused."""

import numpy as np
import pytest

import loopwright
from onnx_graphs import integers, model_of, node, run

# The squares of the large ones are beyond float16, and those of the others have too many digits for it.
X = np.tile(np.array([300, 1.001, 400, 3.003], np.float16), (4, 2))
SQUARES = X.astype(np.float32) ** 2
with np.errstate(over="ignore"):
    ROUNDED = SQUARES.astype(np.float16)
SMALL = np.float16(1 / 1024)


def after_square(nodes, weights=None, output_type=np.float16, **options):
    weights = {"small": SMALL, **(weights or {})}
    nodes = [node("Mul", ["x", "x"], ["s"]), *nodes]
    return run(model_of(nodes, {"x": X}, weights, output_type=output_type, **options), {"x": X})


MOVES = {
    "Transpose": ([], {}, np.transpose),
    "Identity": ([], {}, np.copy),
    "Reshape": ([integers(2, 16)], {}, lambda s: s.reshape(2, 16)),
    "Slice": ([integers(7), integers(0), integers(1), integers(-1)], {}, lambda s: s[:, 7:0:-1]),
    "Expand": ([integers(2, 4, 8)], {}, lambda s: np.stack([s, s])),
    "Concat": ([X], {"axis": 0}, lambda s: np.concatenate([s, X])),
    "Gather": ([integers(2, 0, 1)], {"axis": 1}, lambda s: s[:, [2, 0, 1]]),
    "Pad": ([integers(1, 1, 1, 1)], {}, lambda s: np.pad(s, 1)),
    "Tile": ([integers(2, 1)], {}, lambda s: np.tile(s, (2, 1))),
    "Trilu": ([], {}, np.triu),
    "ReverseSequence": ([integers(8, 8, 8, 8)], {"batch_axis": 0, "time_axis": 1}, np.fliplr),
}


@pytest.mark.parametrize("op", MOVES)
def test_moving_a_value_does_not_round_it(op):
    operands, attributes, move = MOVES[op]
    weights = {f"w{i}": operand for i, operand in enumerate(operands)}
    nodes = [node(op, ["s", *weights], ["m"], **attributes), node("Mul", ["m", "small"], ["y"])]
    y, moved = after_square(nodes, weights, outputs=("y", "m"))
    np.testing.assert_array_equal(y, (move(SQUARES) * SMALL).astype(np.float16), strict=True)
    np.testing.assert_array_equal(moved, move(ROUNDED), strict=True)


def test_a_stored_value_is_not_rounded():
    nodes = [node("Split", ["s"], ["a", "b"], num_outputs=2), node("Transpose", ["b"], ["t"])]
    w = np.full((3, 8), SMALL)
    [y] = after_square([*nodes, node("MatMul", ["w", "t"], ["y"])], {"w": w})
    np.testing.assert_array_equal(y, (w.astype(np.float32) @ SQUARES[2:].T).astype(np.float16))


def test_a_branch_passes_on_values_of_several_types():
    branch = model_of([node("Identity", ["s"], ["a"]), node("Neg", ["wide"], ["b"])], {}, outputs="ab").graph
    nodes = [
        node("If", ["yes"], ["half", "single"], then_branch=branch, else_branch=branch),
        node("Mul", ["half", "small"], ["scaled"]),
        node("Cast", ["scaled"], ["widened"], to=1),
        node("Add", ["widened", "single"], ["y"]),
    ]
    [y] = after_square(nodes, {"yes": True, "wide": np.float32(0.1)}, np.float32)
    np.testing.assert_array_equal(
        y, (SQUARES * SMALL).astype(np.float16).astype(np.float32) - np.float32(0.1)
    )


@pytest.mark.parametrize(
    ("op", "compare"),
    [
        ("Equal", np.equal),
        ("Less", np.less),
        ("LessOrEqual", np.less_equal),
        ("Greater", np.greater),
        ("GreaterOrEqual", np.greater_equal),
    ],
)
def test_a_comparison_sees_the_rounded_value(op, compare):
    [y] = after_square([node(op, ["s", "r"], ["y"])], {"r": ROUNDED}, bool)
    np.testing.assert_array_equal(y, compare(ROUNDED, ROUNDED))


def test_is_inf_finds_what_an_output_would_show_as_infinite():
    nodes = [node("IsInf", ["s"], ["i"]), node("Where", ["i", "small", "s"], ["y"])]
    np.testing.assert_array_equal(
        after_square(nodes, opset=20)[0], np.where(np.isinf(ROUNDED), SMALL, ROUNDED)
    )


@pytest.mark.parametrize("target", ["host", "opencl"])
@pytest.mark.parametrize(("code", "dtype"), [(1, np.float32), (10, np.float16)])
def test_a_cast_sees_the_rounded_value(code, dtype, target):
    nodes = [
        node("Mul", ["x", "x"], ["s"]),
        node("Cast", ["s"], ["c"], to=code),
        node("Sub", ["c", "w"], ["y"]),
    ]
    model = model_of(nodes, {"x": X}, {"w": dtype(1)}, output_type=dtype).SerializeToString()
    [y] = loopwright.InferenceSession(model, target=target).run(None, {"x": X})
    np.testing.assert_array_equal(y, ROUNDED.astype(dtype) - dtype(1), strict=True)
