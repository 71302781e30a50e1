"""Tunes one case with TVM's MetaSchedule, and leaves in a folder what it takes to time the winner."""

import argparse
import importlib.util
import json
import os
import platform
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tvm
from tvm import te, topi
from tvm.s_tir import meta_schedule
from tvm.s_tir.meta_schedule.testing import te_workload
from tvm.s_tir.transform import RemoveWeightLayoutRewriteBlock

from bench.operators.cases import SEARCH_CASES, Case


def transposed_convolution(size: int, channels: int, filters: int) -> tuple[Any, Any, Any]:
    """As t2d.lw has it. TVM's own definition multiplies by zero three times in four."""
    image = te.placeholder((1, size, size, channels), name="image")
    weights = te.placeholder((2, 2, 2, 2, channels, filters), name="weights")
    padded = topi.nn.pad(image, [0, 1, 1, 0])
    r, s, c = te.reduce_axis((0, 2), "r"), te.reduce_axis((0, 2), "s"), te.reduce_axis((0, channels), "c")
    result = te.compute(
        (1, size, 2, size, 2, filters),
        lambda n, y, a, x, b, f: te.sum(
            padded[n, y + a + r, x + b + s, c] * weights[r, a, s, b, c, f], axis=[r, s, c]
        ),
        name="result",
    )
    return image, weights, result


def tensors(case: Case) -> Any:
    """The input, the weights and the output."""
    match case.operator, case.shape:
        case "GMM", (n, m, k):
            return te_workload.matmul(n, m, k)
        case "C2D", (size, *rest):
            return te_workload.conv2d_nhwc(1, size, size, *rest)
        case "DEP", (size, *rest):
            return te_workload.depthwise_conv2d_nhwc(1, size, size, *rest)
        case _:
            return transposed_convolution(*case.shape)


def load_host_intrinsics() -> None:
    """The tuner would parse those of every GPU and DSP too, which takes half a minute."""
    package = importlib.util.find_spec("tvm.s_tir.tensor_intrin")
    assert package
    sys.modules[package.name] = importlib.util.module_from_spec(package)
    importlib.import_module(".x86" if platform.machine() == "x86_64" else ".arm_cpu", package.name)


def build(module: Any, target: Any, _: object = None) -> Any:
    """TVM's default, less an import of integer and GPU intrinsics that each new worker would pay for."""
    import tvm.driver

    return tvm.driver.build(RemoveWeightLayoutRewriteBlock(skip_tensor_rewrite=True)(module), target=target)


def packing_order(case: Case, schedule: Any, shape: tuple[int, ...]) -> Any:
    """For each element of the weights as the schedule lays them out, its place in the case's own."""
    order = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    if case.operator == "T2D":  # whose taps are read backwards
        order = order.reshape(4, 4, -1)[::-1, ::-1].reshape(shape)
    for step in schedule.trace.insts:
        if step.kind.name == "TransformLayout":
            order = step.inputs[1].map_tensor(tvm.runtime.tensor(order)).numpy()
    return order


def tune(case: Case, folder: Path, trials: int, threads: int) -> None:
    image, weights, result = tensors(case)
    function = te.create_prim_func([image, weights, result]).with_attr("layout_free_buffers", [1])
    cpu = tvm.target.codegen.llvm_get_system_cpu()
    target = tvm.target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": threads})

    # The trials of an interrupted run would count on top of this one's.
    shutil.rmtree(folder / "search", ignore_errors=True)
    start = time.perf_counter()
    database = meta_schedule.tune_tir(
        function,
        target,
        str(folder / "search"),
        trials,
        builder=meta_schedule.builder.LocalBuilder(max_workers=threads, f_build=build),
        num_tuning_cores=threads,
        seed=1,
    )
    seconds = time.perf_counter() - start

    best = meta_schedule.tir_integration.compile_tir(database, function, target)
    build(best.mod, target).export_library(str(folder / "kernel.so"))
    order = packing_order(case, best, tuple(map(int, weights.shape)))
    np.save(folder / "order.npy", order)
    summary = {
        "trials": trials,
        "threads": threads,
        "seconds": seconds,
        "version": tvm.__version__,
        "cpu": cpu,
        "input": list(map(int, image.shape)),
        "output": list(map(int, result.shape)),
    }
    (folder / "tuned.json").write_text(json.dumps(summary))


def main() -> None:
    cases = {case.name: case for case in SEARCH_CASES}
    parser = argparse.ArgumentParser(prog="python -m bench.operators.in_tvm", description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()
    load_host_intrinsics()
    with tempfile.TemporaryDirectory() as shadow:
        # TVM starts new workers every round, and each would spend seconds importing PyTorch if it could.
        Path(shadow, "torch.py").write_text("raise ImportError")
        os.environ.update(PYTHONPATH=shadow, TVM_NUM_THREADS=str(arguments.threads))
        tune(cases[arguments.case], arguments.folder, arguments.trials, arguments.threads)


if __name__ == "__main__":
    main()
