"""One contender's process, which imports NumPy and its own runtime and nothing else of any size.

It takes its settings as a JSON argument. It answers with a line of JSON once it has loaded the model and
saved its outputs, and again for each line on standard input, which gives the seconds of a block to time.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.common.memory import peak_megabytes
from bench.kernels import peers as kernel_peers
from bench.networks import peers as network_peers
from bench.pipelines import peers as pipeline_peers
from bench.pretrained import streams

Settings = dict[str, Any]

# Runs that add up to this are steady enough for fewer than three to do.
LONG_SECONDS = 0.5


def loopwright_loader(settings: Settings) -> Callable[[], Any]:
    import loopwright

    return lambda: loopwright.InferenceSession(
        settings["model"],
        threads=settings["threads"],
        db=settings["db"],
        shapes=settings["shapes"],
        schedule_file=settings.get("schedule_file"),
        precision=settings.get("precision", "f32"),
        tolerance=settings.get("tolerance"),
    )


def onnxruntime_loader(settings: Settings) -> Callable[[], Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = settings["threads"]
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    for key, value in settings.get("config", {}).items():
        options.add_session_config_entry(key, value)
    for name, size in settings["dims"].items():
        options.add_free_dimension_override_by_name(name, size)
    return lambda: onnxruntime.InferenceSession(settings["model"], options, ["CPUExecutionProvider"])


def numpy_loader(settings: Settings) -> Callable[[], Any]:
    return lambda: kernel_peers.Peer(kernel_peers.NUMPY[settings["kernel"]])


def c_loader(settings: Settings) -> Callable[[], Any]:
    return lambda: kernel_peers.Peer(
        kernel_peers.c_function(settings["library"], settings["kernel"], settings["result"])
    )


LOADERS = {
    "loopwright": loopwright_loader,
    "onnxruntime": onnxruntime_loader,
    "openvino": network_peers.openvino_loader,
    "torch.compile": network_peers.torch_compile_loader,
    "numpy": numpy_loader,
    "c": c_loader,
    "pipeline-c": pipeline_peers.c_loader,
    "pipeline-library": pipeline_peers.library_loader,
    "halide": pipeline_peers.halide_loader,
}


def median_milliseconds(run: Callable[[], object], seconds: float) -> float:
    run()  # wakes the threads, and takes the caches back from the last contender
    times: list[float] = []
    while sum(times) < seconds or (len(times) < 3 and sum(times) < LONG_SECONDS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def answer(**fields: float) -> None:
    print(json.dumps(fields), flush=True)


def main() -> None:
    settings = json.loads(sys.argv[1])
    if "cores" in settings:
        os.sched_setaffinity(0, settings["cores"])
    inputs = {name: np.load(file) for name, file in settings["inputs"].items()}
    load = LOADERS[settings["runtime"]](settings)

    # The first run counts as loading, so that nothing can be put off until then.
    start = time.perf_counter()
    session = load()
    stream = streams.STREAMS[settings["stream"]] if "stream" in settings else None
    run = partial(stream, session) if stream else partial(session.run, None, inputs)
    outputs = run()
    load_seconds = time.perf_counter() - start
    np.savez(settings["outputs"], *outputs)
    answer(load_seconds=load_seconds)

    for line in sys.stdin:
        latency_ms = median_milliseconds(run, float(line))
        answer(latency_ms=latency_ms, peak_megabytes=peak_megabytes())


if __name__ == "__main__":
    main()
