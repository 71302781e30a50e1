"""Makes the folders that Loopwright and onnxruntime-genai both read."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from bench import BUILD
from bench.decoders import PACKAGES
from bench.models import catalog

REPOSITORIES = {"smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct", "distilgpt2": "distilbert/distilgpt2"}


def build_smollm2(folder: Path) -> None:
    command = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-m", REPOSITORIES["smollm2"]]
    command += ["-o", str(folder), "-c", str(BUILD / "models/builder"), "-p", "int4", "-e", "cpu"]
    command += ["--extra_options", "hf_token=false"]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(PACKAGES)}, stdout=sys.stderr, check=True)


def with_plain_products(model: onnx.ModelProto) -> None:
    """ONNX Runtime's quantiser takes only a MatMul by an initializer."""
    weights = {weight.name: weight for weight in model.graph.initializer}
    nodes = []
    for node in model.graph.node:
        if node.op_type == "Gemm":
            product = f"{node.output[0]}.product"
            nodes.append(helper.make_node("MatMul", node.input[:2], [product], name=node.name))
            nodes.append(helper.make_node("Add", [product, node.input[2]], node.output))
        elif node.op_type == "Transpose" and node.input[0] in weights:
            matrix = numpy_helper.to_array(weights[node.input[0]]).T
            model.graph.initializer.append(numpy_helper.from_array(matrix, node.output[0]))
        else:
            nodes.append(node)
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)


def build_distilgpt2(folder: Path) -> None:
    """The builder does not know this architecture."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(catalog.export("distilgpt2", BUILD / "models"))
    with_plain_products(model)
    logging.disable(logging.INFO)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True, accuracy_level=4)
    quantizer.process()
    folder.mkdir()
    onnx.save(quantizer.model.model, folder / "model.onnx")
    decoder = {
        "filename": "model.onnx",
        "head_size": 64,
        "hidden_size": 768,
        "num_attention_heads": 12,
        "num_key_value_heads": 12,
        "num_hidden_layers": 6,
        "inputs": {"past_key_names": "past.%d.key", "past_value_names": "past.%d.value"},
    }
    tokens = {"bos_token_id": 50256, "eos_token_id": 50256, "pad_token_id": 50256, "vocab_size": 50257}
    description = {"type": "decoder", "context_length": 1024, "decoder": decoder, **tokens}
    (folder / "genai_config.json").write_text(json.dumps({"model": description}))


def folder_of(name: str) -> Path:
    folder = BUILD / f"models/{name}-q4"
    if not (folder / "genai_config.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        (build_smollm2 if name == "smollm2" else build_distilgpt2)(folder)
    return folder


def with_float_activations(folder: Path) -> Path:
    """The same weights, in a file beside the other."""
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    (folder / "float.onnx").write_bytes(model.SerializeToString())
    return folder / "float.onnx"


def streamed_bytes(folder: Path) -> int:
    """Of the weights that every token reads in full."""
    model = onnx.load(folder / "model.onnx")
    read = {name for node in model.graph.node if node.op_type == "MatMulNBits" for name in node.input}
    return sum(len(weight.raw_data) for weight in model.graph.initializer if weight.name in read)
