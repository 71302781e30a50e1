"""One peer's process, which lives through all the cases.

Its arguments are the peer's name and the threads. Each line of JSON on standard input either names a case
to load or gives the seconds of a block to time, and gets a line of JSON in answer.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from bench.common.contender import median_milliseconds
from bench.operators.cases import CASES
from bench.operators.problems import Array, Form, as_problem, restored

LIBRARIES = {"PyTorch": "bench.operators.in_torch", "ONNX Runtime": "bench.operators.in_onnxruntime"}
TRIAL_SECONDS = 0.04

Request = dict[str, Any]


def wait_until_idle() -> None:
    """Idle threads spin for a while, and would take a core from whatever is timed next."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return


def trial_milliseconds(make: Callable[[], Form]) -> float:
    return median_milliseconds(make().run, TRIAL_SECONDS)


def library_form(library: ModuleType, name: str, inputs: dict[str, Array], threads: int) -> tuple[str, Form]:
    problem = as_problem(next(case for case in CASES if case.name == name), inputs)
    forms = library.forms(problem, threads)
    fastest = min(forms, key=lambda label: trial_milliseconds(forms[label]))
    form = forms[fastest]()
    return fastest, Form(form.run, lambda: restored(problem, form.output()))


def tvm_form(folder: Path, inputs: dict[str, Array]) -> Form:
    import tvm

    tuned = json.loads((folder / "tuned.json").read_text())
    module = tvm.runtime.load_module(str(folder / "kernel.so"))
    image = tvm.runtime.tensor(inputs["X"].reshape(tuned["input"]))
    weights = tvm.runtime.tensor(inputs["W"].ravel()[np.load(folder / "order.npy")])
    result = tvm.runtime.empty(tuned["output"], "float32")
    kernel = module["main"]

    def run() -> Any:
        kernel(image, weights, result)
        return result

    return Form(run, lambda: run().numpy().ravel())


def load(peer: str, threads: int, request: Request) -> tuple[Form, dict[str, Any]]:
    inputs = {name: np.load(file) for name, file in request["inputs"].items()}
    facts: dict[str, Any]
    if peer in LIBRARIES:
        library = importlib.import_module(LIBRARIES[peer])
        label, form = library_form(library, request["case"], inputs, threads)
        # Loopwright is timed from C++, so a library is not charged for the way from Python.
        call_ms = median_milliseconds(library.empty_call(), 0.005)
        facts = {"form": label, "version": library.VERSION, "call_ms": call_ms}
    else:
        folder = Path(request["tvm_folder"])
        form = tvm_form(folder, inputs)
        facts = json.loads((folder / "tuned.json").read_text()) | {"call_ms": 0}
    np.save(request["output"], form.output())
    return form, facts


def main() -> None:
    peer, threads = sys.argv[1], int(sys.argv[2])
    for line in sys.stdin:
        request = json.loads(line)
        if "case" in request:
            form, answer = load(peer, threads, request)
        else:
            answer = {"latency_ms": median_milliseconds(form.run, request["seconds"])}
        wait_until_idle()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
