"""Quantised networks, made from the benchmark's float ones by ONNX Runtime's quantiser."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray
from onnxruntime import quantization

from bench.common import workload
from bench.models import catalog


class OneSample(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, model: Path) -> None:
        self.feeds = iter([workload.prepare(model, {}).inputs])

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self.feeds, None)


def without_stated_shapes(source: Path) -> onnx.ModelProto:
    """The quantiser infers shapes again, and stops where the exporter's differ."""
    model = onnx.load(source)
    del model.graph.value_info[:]
    return model


def quantize_statically(form: quantization.QuantFormat, source: Path, result: Path) -> None:
    quantization.quantize_static(
        without_stated_shapes(source),
        result,
        OneSample(source),
        quant_format=form,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def quantize_dynamically(source: Path, result: Path) -> None:
    quantization.quantize_dynamic(without_stated_shapes(source), result)


@dataclass(frozen=True)
class Recipe:
    network: str
    quantize: Callable[[Path, Path], None]
    # It refuses a QLinearConv that has a scale for each channel.
    opens_in_openvino: bool = True


RECIPES = {
    "resnet50-qdq": Recipe("resnet50", partial(quantize_statically, quantization.QuantFormat.QDQ)),
    "resnet50-qoperator": Recipe(
        "resnet50", partial(quantize_statically, quantization.QuantFormat.QOperator), opens_in_openvino=False
    ),
    "mobilenet-v2-qdq": Recipe("mobilenet-v2", partial(quantize_statically, quantization.QuantFormat.QDQ)),
    "bert-base-dynamic": Recipe("bert-base", quantize_dynamically),
}


def prepare(name: str, folder: Path) -> workload.Workload:
    recipe, model = RECIPES[name], folder / f"{name}.onnx"
    if not model.exists():
        with tempfile.TemporaryDirectory() as scratch:
            recipe.quantize(catalog.export(recipe.network, folder), Path(scratch, model.name))
            shutil.move(Path(scratch, model.name), model)
    network = catalog.NETWORKS[recipe.network]
    return workload.prepare(model, network.dims, network.vocabulary)
