"""PyTorch on a GPU in true fp32, each form captured in a CUDA graph so that Python's time does not count."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from bench.gpu import resnet
from bench.operators import in_torch as operator_torch
from bench.operators.in_torch import form, tensor
from bench.operators.problems import Array, Convolution, Form, Forms, Problem

GRAPH_MS = 0.5
MOST_CALLS_IN_GRAPH = 50
REPLAYS = 4
TRYING_SECONDS = 0.03


def start() -> str:
    """Returns what it runs on."""
    torch.set_default_device("cuda")
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    return (
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    )


def elapsed_ms(run: Callable[[], object], times: int) -> float:
    """Of one run, by the device's events."""
    before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    before.record()
    for _ in range(times):
        run()
    after.record()
    after.synchronize()
    return float(before.elapsed_time(after)) / times


class Captured:
    def __init__(self, name: str, chosen: Form) -> None:
        self.name, self.form = name, chosen
        chosen.run()  # on this first call, cuDNN tries its algorithms
        self.calls = max(1, min(MOST_CALLS_IN_GRAPH, int(GRAPH_MS / elapsed_ms(chosen.run, 2))))
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            for _ in range(self.calls):
                chosen.run()

    def latency_ms(self, seconds: float) -> float:
        end = time.monotonic() + seconds
        samples = [elapsed_ms(self.graph.replay, REPLAYS)]
        while time.monotonic() < end:
            samples.append(elapsed_ms(self.graph.replay, REPLAYS))
        return statistics.median(samples) / self.calls


def fastest(forms: Forms) -> Captured:
    captured = []
    for name, make in forms.items():
        try:
            captured.append(Captured(name, make()))
        except RuntimeError as error:
            print(f"PyTorch cannot run the form '{name}': {str(error).splitlines()[0]}")
    return min(captured, key=lambda each: each.latency_ms(TRYING_SECONDS))


def library_folders() -> list[Path]:
    """Where the wheels that came with PyTorch have NVRTC."""
    return sorted({file.parent for file in Path(torch.__file__).parents[1].glob("nvidia/*/lib/libnvrtc.so*")})


def fused_convolution(conv: Convolution, channels_last: bool) -> Form:
    window = (conv.strides, conv.padding, conv.dilations, conv.groups)
    return form(partial(torch.cudnn_convolution_relu, *operator_torch.operands(conv, channels_last), *window))


def operator_forms(problem: Problem) -> Forms:
    all_forms = operator_torch.forms(problem, threads=1)
    forms: Forms = {name: make for name, make in all_forms.items() if not name.startswith("packed")}
    if isinstance(problem, Convolution) and problem.relu:
        forms["fused, channels first"] = partial(fused_convolution, problem, False)
        forms["fused, channels last"] = partial(fused_convolution, problem, True)
    return forms


def resnet_form(image: Array, weights: dict[str, Array], channels_last: bool, fused: bool) -> Form:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    on_device = {name: tensor(array) for name, array in (weights | {"image": image}).items()}
    on_device = {name: t.to(memory_format=layout) if t.ndim == 4 else t for name, t in on_device.items()}
    functional = torch.nn.functional

    def convolve(conv: resnet.Conv, x: Any, added: Any) -> Any:
        weight, bias = on_device[conv.name], on_device[f"{conv.name}.bias"]
        window = ([conv.stride] * 2, [conv.size // 2] * 2, [1, 1], 1)
        if fused and added is not None:
            return torch.cudnn_convolution_add_relu(x, weight, added, 1, bias, *window)
        if fused and conv.relu:
            return torch.cudnn_convolution_relu(x, weight, bias, *window)
        y = functional.conv2d(x, weight, bias, *window)
        y = y if added is None else y.add_(added)
        return y.relu_() if conv.relu else y

    def run() -> Any:
        x = resnet.features(on_device["image"], convolve, lambda y: functional.max_pool2d(y, 3, 2, 1))
        return functional.linear(x.mean((2, 3)), on_device["classes"], on_device["classes.bias"])

    return form(run)


def resnet_forms(image: Array, weights: dict[str, Array]) -> Forms:
    return {
        f"{'fused, ' * fused}channels {'last' if last else 'first'}": partial(
            resnet_form, image, weights, last, fused
        )
        for last in (False, True)
        for fused in (False, True)
    }
