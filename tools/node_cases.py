"""Runs ONNX's node cases through loopwright.backend. As a script, it rewrites the manual's table.

Given a word, it runs only the cases whose names contain that, and prints what became of each.
"""

import os
import re
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

import loopwright
from loopwright import backend

PAGE = Path(__file__).parent.parent / "docs" / "reference/onnx-operators.md"

# The limits that the manual states, each with what it is called there.
LIMITS = {
    r"unsupported operators: ": "operator",
    r"the element type \w+ is not supported": "element type",
    r"training mode is not supported": "training mode",
    r"opset \d is not supported": "opset below 7",
}

# Their stored answers are one draw of NumPy's generator.
RANDOM = "random"
# Their stored answers hold rounding errors of 2e-7 where the result is 0, and allow 1e-7.
ROUNDING = "rounding"
ROUNDING_CASES = frozenset(["test_dft_inverse", "test_dft_inverse_opset19"])
DISPUTED = "disputed"
# These miss their stored answers, and must give ONNX Runtime's. The manual's page says why.
DISPUTED_CASES = frozenset(
    [
        "test_attention_4d_causal_fp16_expanded",
        "test_logsoftmax_small_log_probability_float32_axis_-1_expanded",
        "test_logsoftmax_small_log_probability_float32_axis_-1_expanded_ver18",
        "test_logsoftmax_small_log_probability_float32_axis_0_expanded",
        "test_logsoftmax_small_log_probability_float32_axis_0_expanded_ver18",
        "test_logsoftmax_small_log_probability_float32_axis_1_expanded",
        "test_logsoftmax_small_log_probability_float32_axis_1_expanded_ver18",
        "test_logsoftmax_small_log_probability_float64_axis_-1_expanded",
        "test_logsoftmax_small_log_probability_float64_axis_-1_expanded_ver18",
        "test_logsoftmax_small_log_probability_float64_axis_0_expanded",
        "test_logsoftmax_small_log_probability_float64_axis_0_expanded_ver18",
        "test_logsoftmax_small_log_probability_float64_axis_1_expanded",
        "test_logsoftmax_small_log_probability_float64_axis_1_expanded_ver18",
    ]
)


@dataclass(frozen=True)
class Outcome:
    name: str
    operator: str
    # The limit that it met, or DISPUTED; empty if it passed.
    refusal: str = ""
    # What is wrong, if it neither passed nor met a stated limit.
    fault: str = ""


def all_cases() -> list[TestCase]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def as_array(value: Any) -> Any:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def tensors_in(value: Any) -> list[Any]:
    """Of a sequence, an optional value or a tensor."""
    return [] if value is None else list(value) if isinstance(value, list) else [value]


def check(case: TestCase, against_runtime: bool = False, least_atol: float = 0) -> None:
    """To the case's own tolerances."""
    assert case.model
    prepared = backend.prepare(case.model)
    for inputs, outputs in case.data_sets or []:
        arrays = [as_array(value) for value in inputs]
        expected = runtime_outputs(case.model, arrays) if against_runtime else outputs
        results = zip(map(tensors_in, prepared.run(arrays)), map(tensors_in, expected), strict=True)
        for actual, output in (pair for both in results for pair in zip(*both, strict=True)):
            wanted = np.asarray(as_array(output))
            # As in ONNX's own runner: the cases' tolerance is finer than a step of bfloat16.
            rtol = max(case.rtol, 2**-6) if wanted.dtype.name == "bfloat16" else case.rtol
            if re.match(r"test_cast(like)?_FLOAT(16)?_to_U?INT4", case.name):
                # ONNX leaves a cast of a number that is out of range undefined.
                wanted = np.where(arrays[0] == wanted.astype(np.float32), wanted, actual)
            np.testing.assert_allclose(actual, wanted, rtol, max(case.atol, least_atol), strict=True)


def runtime_outputs(model: onnx.ModelProto, arrays: list[Any]) -> Any:
    # It would otherwise send usage reports.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    feed = {info.name: np.asarray(array) for info, array in zip(model.graph.input, arrays, strict=True)}
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)


def agrees_with_runtime(case: TestCase) -> bool:
    try:
        check(case, against_runtime=True)
    except Exception:  # ONNX Runtime's refusals have no other common base.
        return False
    return True


def outcome_of(case: TestCase) -> Outcome:
    assert case.model
    nodes = case.model.graph.node
    operator = nodes[0].op_type if len(nodes) == 1 and "expanded" not in case.name else ""
    try:
        check(case)
    except loopwright.Error as error:
        limit = next((name for pattern, name in LIMITS.items() if re.search(pattern, str(error))), "")
        return Outcome(case.name, operator, limit, "" if limit else str(error))
    except AssertionError as error:
        if case.name.startswith("test_bernoulli"):
            return Outcome(case.name, operator, RANDOM)
        if case.name in ROUNDING_CASES:
            check(case, least_atol=1e-6)
            return Outcome(case.name, operator, ROUNDING)
        if case.name in DISPUTED_CASES and agrees_with_runtime(case):
            return Outcome(case.name, operator, DISPUTED)
        return Outcome(case.name, operator, fault=str(error))
    return Outcome(case.name, operator)


def table(outcomes: Iterable[Outcome]) -> str:
    by_operator: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        by_operator[outcome.operator][outcome.refusal] += 1
    everything: Counter[str] = sum(by_operator.values(), Counter())

    def row(title: str, counts: Counter[str]) -> str:
        refused = ", ".join(f"{limit}: {count}" for limit, count in sorted(counts.items()) if limit)
        return f"| {title} | {counts['']} of {counts.total()} | {refused} |"

    several = by_operator.pop("")
    missing = sorted(name for name, counts in by_operator.items() if counts["operator"] and not counts[""])
    rows = [
        row(f"`{name}`", by_operator[name]) for name in sorted(by_operator.keys() - missing, key=str.lower)
    ]
    return "\n".join(
        [
            f"## Cases of onnx {onnx.__version__}\n",
            "| Operator | Passed | Why not the others |\n|---|---|---|",
            row("**All cases**", everything),
            *rows,
            row("Functions written out as several nodes", several),
            f"\nNot supported: {', '.join(missing)}.\n",
        ]
    )


def main() -> None:
    word = "".join(sys.argv[1:]).lower()
    outcomes = [outcome_of(case) for case in all_cases() if word in case.name]
    if faults := [f"{outcome.name}: {outcome.fault}" for outcome in outcomes if outcome.fault]:
        sys.exit("\n".join(faults))
    if word:
        print(*(f"{outcome.name}: {outcome.refusal or 'passed'}" for outcome in outcomes), sep="\n")
        return
    PAGE.write_text(PAGE.read_text().partition("## Cases")[0] + table(outcomes))


if __name__ == "__main__":
    main()
