"""OpenVINO and torch.compile behind the call of a session. Each function imports its own runtime only."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Inputs = Mapping[str, NDArray[Any]]
Outputs = list[NDArray[Any]]


@dataclass(frozen=True)
class Session:
    function: Callable[[Inputs], Outputs]

    def run(self, output_names: None, inputs: Inputs) -> Outputs:
        return self.function(inputs)


def openvino_loader(settings: dict[str, Any]) -> Callable[[], Session]:
    # Importing OpenVINO would otherwise send a usage report.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    def load() -> Session:
        core = openvino.Core()
        model = core.read_model(settings["model"])
        if model.is_dynamic():
            model.reshape(settings["shapes"])
        options = {
            **({} if settings.get("own_precision") else {"INFERENCE_PRECISION_HINT": "f32"}),
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": settings["threads"],
        }
        compiled = core.compile_model(model, "CPU", options)
        if (threads := compiled.get_property("INFERENCE_NUM_THREADS")) != settings["threads"]:
            sys.exit(f"OpenVINO would use {threads} threads, not {settings['threads']}")
        request = compiled.create_infer_request()
        return Session(
            lambda inputs: list(request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple())
        )

    return load


def torch_compile_loader(settings: dict[str, Any]) -> Callable[[], Session]:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = settings["cache"]
    os.environ["TORCHINDUCTOR_FREEZING"] = "1"
    # A pool of compiling processes would outlive the compilation, and wake while others are timed.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    import torch

    from bench.models import torch_networks

    torch.set_num_threads(settings["threads"])
    model = torch_networks.build_for_speed(settings["definition"])

    def load() -> Session:
        compiled = torch.compile(model, dynamic=False)

        def run(inputs: Inputs) -> Outputs:
            with torch.inference_mode():
                return [compiled(*map(torch.from_numpy, inputs.values())).numpy()]

        return Session(run)

    return load
