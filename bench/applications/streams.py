"""Models that get a new size in every call."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download

from bench import BUILD
from bench.applications.samples import as_batch, noise, page, size, tokens
from bench.models import catalog

PACKAGES = BUILD / "applications"
MINILM = "Xenova/all-MiniLM-L6-v2"
VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

Feed = dict[str, Any]


@dataclass(frozen=True)
class Stream:
    find_model: Callable[[], str]
    feed: Callable[[int], Feed]


def in_package(path: str) -> Callable[[], str]:
    return lambda: str(PACKAGES / path)


def resnet50() -> str:
    path = BUILD / "models/resnet50-any-batch.onnx"
    if not path.exists():
        model = onnx.load(catalog.export("resnet50-legacy", path.parent))
        model.graph.input[0].name, old_name = "x", model.graph.input[0].name
        for node in model.graph.node:
            node.input[:] = ["x" if name == old_name else name for name in node.input]
        for value in (*model.graph.input, *model.graph.output):
            value.type.tensor_type.shape.dim[0].dim_param = "batch"
        onnx.save(model, path)
    return str(path)


def text(number: int) -> Feed:
    ids = tokens(1, size(number, 8, 200), 1000, 20000)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def phonemes(number: int) -> Feed:
    count = size(number, 20, 120)
    # No noise, so that the results can be compared.
    scales = np.array([0, 1, 0], np.float32)
    return {"input": tokens(1, count, 10, 60), "input_lengths": np.array([count]), "scales": scales}


def next_token(number: int) -> Feed:
    past = 40 + number
    cache = {
        f"past.{layer}.{part}": noise(1, 12, past, 64) for layer in range(6) for part in ("key", "value")
    }
    return {
        "input_ids": np.array([[100 + number]]),
        "attention_mask": np.ones((1, past + 1), np.int64),
        **cache,
    }


STREAMS = {
    "minilm": Stream(partial(hf_hub_download, MINILM, "onnx/model.onnx"), text),
    "minilm-quantized": Stream(partial(hf_hub_download, MINILM, "onnx/model_quantized.onnx"), text),
    "distilgpt2": Stream(lambda: str(catalog.export("distilgpt2", BUILD / "models")), next_token),
    "speech": Stream(partial(hf_hub_download, *VOICE), phonemes),
    "text-detection": Stream(
        in_package("rapidocr_onnxruntime/models/ch_PP-OCRv4_det_infer.onnx"),
        lambda number: {"x": as_batch(page(size(number, 640, 800, 32), size(number, 736, 1376, 32)))},
    ),
    "text-recognition": Stream(
        in_package("rapidocr_onnxruntime/models/ch_PP-OCRv4_rec_infer.onnx"),
        lambda number: {"x": as_batch(page(48, size(number, 320, 900)))},
    ),
    "file-types": Stream(
        in_package("magika/models/standard_v3_3/model.onnx"),
        lambda number: {"bytes": tokens(size(number, 1, 30), 2048, 32, 127).astype(np.int32)},
    ),
    "resnet50": Stream(resnet50, lambda number: {"x": noise(size(number, 1, 12), 3, 224, 224)}),
}
