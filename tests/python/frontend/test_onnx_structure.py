"""Branches, functions, the order of nodes, and the limits on all of them."""

import itertools

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper

import loopwright
from onnx_graphs import assert_close, integers, model_of, node, noise, run

X = {"x": noise(2, 3)}
OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]


def branch(*nodes):
    result = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    return helper.make_graph(nodes, "branch", [], [result])


def function(name, nodes, inputs=("a",), opsets=OPSETS, **more):
    return helper.make_function("own", name, inputs, ["b"], nodes, opsets, **more)


def call(name, inputs, output, **attributes):
    return node(name, inputs, [output], domain="own", **attributes)


def with_functions(nodes, functions):
    model = model_of(nodes, X)
    model.functions.extend(functions)
    model.opset_import.append(OPSETS[1])
    return model


def refusal(model):
    with pytest.raises(loopwright.Error) as caught:
        loopwright.InferenceSession(model.SerializeToString())
    return str(caught.value)


def test_only_the_branch_that_is_taken_has_to_make_sense():
    nodes = [
        node("Size", ["x"], ["size"]),
        node("Greater", ["size", "five"], ["large"]),
        node(
            "If",
            ["large"],
            ["y"],
            then_branch=branch(node("Neg", ["x"], ["t"])),
            else_branch=branch(node("Reshape", ["x", "four"], ["t"])),
        ),
    ]
    model = model_of(nodes, X, {"five": np.int64(5), "four": integers(4)})
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "n"
    assert_close(run(model, X)[0], -X["x"])
    assert_close(run(model, {"x": noise(2, 2)})[0], noise(4))


def test_a_function_takes_attributes_defaults_and_its_own_opset():
    leaky = node("LeakyRelu", ["a"], ["x"])
    leaky.attribute.append(AttributeProto(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT))
    body = [leaky, node("Clip", ["x", "low"], ["b"])]
    functions = [
        function("Leak", body, ("a", "low"), attribute_protos=[helper.make_attribute("slope", 0.5)]),
        function("Sum", [node("ReduceSum", ["a"], ["b"], axes=[1])], opsets=[helper.make_opsetid("", 11)]),
    ]
    nodes = [call("Leak", ["x"], "b"), call("Leak", ["b"], "a", slope=0.25), call("Sum", ["a"], "y")]
    expected = np.where(X["x"] < 0, X["x"] / 8, X["x"]).sum(1, keepdims=True)
    assert_close(run(with_functions(nodes, functions), X)[0], expected)


def test_unsupported_operators_are_found_inside_functions_and_branches():
    inner = node(
        "If",
        ["a"],
        ["b"],
        then_branch=branch(node("Det", ["a"], ["t"])),
        else_branch=branch(node("TfIdfVectorizer", ["a"], ["t"])),
    )
    functions = [function("F", [inner]), function("Unused", [node("Unique", ["a"], ["b"])])]
    assert (
        refusal(with_functions([call("F", ["x"], "y")], functions))
        == "unsupported operators: Det, TfIdfVectorizer"
    )


def test_nodes_may_come_in_any_order():
    assert_close(run(model_of([node("Neg", ["a"], ["y"]), node("Abs", ["x"], ["a"])], X), X)[0], -abs(X["x"]))


def test_a_cycle_is_named_by_one_of_its_nodes():
    nodes = [node("Neg", ["a"], ["y"]), node("Add", ["x", "b"], ["a"]), node("Neg", ["a"], ["b"])]
    assert 'cycle: Add node "a" needs its own result' in refusal(model_of(nodes, X))


def test_recursion_is_refused():
    functions = [function("F", [call("G", ["a"], "b")]), function("G", [call("F", ["a"], "b")])]
    assert "own.F calls itself" in refusal(with_functions([call("F", ["x"], "y")], functions))


@pytest.mark.parametrize(
    ("depth", "calls", "limit"), [(28, 2, "more nodes than the limit"), (2000, 1, "nest deeper")]
)
def test_functions_cannot_stand_for_too_much(depth, calls, limit):
    functions = [function("F0", [node("Neg", ["a"], ["b"])])]
    functions += [
        function(f"F{n + 1}", [call(f"F{n}", ["a"], name) for name in "bc"[:calls]]) for n in range(depth)
    ]
    assert limit in refusal(with_functions([call(f"F{depth}", ["x"], "y")], functions))


@pytest.mark.parametrize("depth", [31, 100])
def test_deep_branches_are_refused(depth):
    model = model_of([], X, {"c": np.bool_(True)})
    graph = model.graph
    for _ in range(depth):
        outer = graph.node.add(op_type="If", input=["c"], output=["y"])
        outer.attribute.append(helper.make_attribute("else_branch", branch(node("Neg", ["x"], ["y"]))))
        graph = outer.attribute.add(name="then_branch", type=AttributeProto.GRAPH).g
        graph.output.add(name="y")
    graph.node.append(node("Neg", ["x"], ["y"]))
    assert "30" in refusal(model)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ([2**31, 2**31, 2, 3], "more than 2\\^40 elements"),
        ([1] * 40 + [2, 3], "limit is 32"),
        ([2**36, 2, 3], "memory"),
    ],
)
def test_absurd_shapes_are_refused(shape, cause):
    with pytest.raises(loopwright.Error, match=cause):
        run(model_of([node("Expand", ["x", "s"], ["y"])], X, {"s": integers(*shape)}), X)


def test_a_very_long_run_of_views():
    names = ["x", *map(str, range(19999)), "y"]
    nodes = [node("Transpose", [a], [b]) for a, b in itertools.pairwise(names)]
    assert_close(run(model_of(nodes, X), X)[0], X["x"])
