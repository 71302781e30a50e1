"""Times a prompt of 128 tokens and then 64 more, beside onnxruntime-genai and llama.cpp."""

import argparse
import json
import multiprocessing
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np

import loopwright
from bench.common import paired
from bench.common.markdown import print_table
from bench.decoders import gguf_files, onnx_files
from bench.decoders.contenders import Contender, LlamaCpp, Logits, RuntimeSession
from bench.decoders.worker import MORE, PROMPT, Timing, steps_of, time_once

CONTENDERS = ["Loopwright", "onnxruntime-genai", "llama.cpp"]
TEXT = Path(__file__).parents[2] / "docs/architecture.md"


def bytes_per_second(threads: int) -> float:
    """Of a kernel that reads more than any cache holds."""
    memory = np.ones((64, 1 << 21), np.float32)
    read = loopwright.kernel(
        f"input X: f32[64, {1 << 21}]\noutput Y[i < 64] = max(k < {1 << 21}) X[i, k]", threads=threads
    )
    times = []
    for _ in range(5):
        start = time.perf_counter()
        read(X=memory)
        times.append(time.perf_counter() - start)
    return memory.nbytes / min(times)


def ratio(theirs: Sequence[float], ours: Sequence[float]) -> str:
    ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
    return f"{median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"


def time_contenders(name: str, tokens: list[int], method: paired.Method) -> list[list[str]]:
    timings: dict[str, list[Timing]] = {contender: [] for contender in CONTENDERS}
    with ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        processes = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in CONTENDERS]
        for is_warm in [False] + [True] * method.rounds:
            for contender, process in zip(CONTENDERS, processes, strict=True):
                time.sleep(paired.PAUSE_SECONDS)
                timing = process.submit(time_once, contender, name, method.threads, tokens).result()
                timings[contender] += [timing] if is_warm else []
    ours = timings[CONTENDERS[0]]
    return [
        [
            name,
            contender,
            f"{PROMPT / median(each.prompt_seconds for each in own):.0f}",
            ratio([each.prompt_seconds for each in own], [each.prompt_seconds for each in ours])
            if own is not ours
            else "",
            f"{1 / median(each.token_seconds for each in own):.0f}",
            ratio([each.token_seconds for each in own], [each.token_seconds for each in ours])
            if own is not ours
            else "",
            f"{own[-1].peak_megabytes:.0f}",
        ]
        for contender, own in timings.items()
    ]


def description_of(folder: Path) -> dict[str, int]:
    description: dict[str, int] = json.loads((folder / "genai_config.json").read_text())["model"]["decoder"]
    return description


def time_positions(name: str, threads: int) -> list[list[str]]:
    folder = onnx_files.folder_of(name)
    sizes, weights = description_of(folder), onnx_files.streamed_bytes(folder)
    cached = 2 * 4 * sizes["num_hidden_layers"] * sizes["num_key_value_heads"] * sizes["head_size"]
    decoder = loopwright.Decoder(folder, threads)
    rows = []
    for position in (100, PROMPT + MORE // 2, min(2000, decoder.context - MORE // 2)):
        decoder.reset()
        decoder.step(range(position - MORE // 2))
        times = []
        for token in range(MORE):
            start = time.perf_counter()
            decoder.step(token)
            times.append(time.perf_counter() - start)
        time.sleep(paired.PAUSE_SECONDS)
        read, speed = weights + position * cached, bytes_per_second(threads)
        cells = [
            f"{median(times) * 1e3:.2f}",
            f"{read / 1e6:.0f}",
            f"{speed / 1e9:.0f}",
            f"{read / speed / median(times):.0%}",
        ]
        rows.append([name, str(position), *cells])
    return rows


def errors(name: str, tokens: list[int], threads: int) -> list[str]:
    def logits_of(model: Contender) -> Logits:
        return np.array([model.step(ids).copy() for ids in steps_of(tokens)])

    folder = onnx_files.folder_of(name)
    in_floats, head = onnx_files.with_float_activations(folder), description_of(folder)["head_size"]
    expected = logits_of(RuntimeSession(in_floats, head))
    models: list[Contender] = [
        loopwright.Decoder(in_floats, threads),
        loopwright.Decoder(folder, threads),
        RuntimeSession(folder / "model.onnx", head),
        LlamaCpp(gguf_files.file_of(name), threads),
    ]
    return [
        name,
        *(
            f"{np.linalg.norm(logits_of(model) - expected) / np.linalg.norm(expected):.1e}"
            for model in models
        ),
    ]


def main() -> None:
    import transformers

    parser = argparse.ArgumentParser(prog="python -m bench.decoders", description=__doc__)
    parser.add_argument(
        "--models", nargs="+", choices=onnx_files.REPOSITORIES, default=list(onnx_files.REPOSITORIES)
    )
    parser.add_argument("--threads", type=paired.positive, default=paired.Method.threads)
    parser.add_argument("--rounds", type=paired.positive, default=paired.Method.rounds)
    arguments = parser.parse_args()

    speeds, positions, accuracy = [], [], []
    for name in arguments.models:
        print("Timing", name, file=sys.stderr)
        tokens = transformers.AutoTokenizer.from_pretrained(onnx_files.REPOSITORIES[name]).encode(
            TEXT.read_text()[:2000]
        )
        accuracy.append(errors(name, tokens, arguments.threads))
        speeds += time_contenders(name, tokens, paired.Method(arguments.threads, arguments.rounds))
        positions += time_positions(name, arguments.threads)
    heads = ["Prompt tokens/s", "Loopwright over it", "Later tokens/s", "Loopwright over it", "Peak MB"]
    print_table("Speed", ["Model", "Contender", *heads], speeds)
    print_table(
        "One token",
        ["Model", "Position", "ms", "MB to read", "GB/s of memory", "Of the memory bound"],
        positions,
    )
    heads = ["Loopwright, float", "Loopwright, 8 bits", "ONNX Runtime, 8 bits", "llama.cpp"]
    print_table("Errors of the logits", ["Model", *heads], accuracy)
    if any(float(row[1]) > paired.TOLERANCE for row in accuracy):
        sys.exit("decoders: the logits differ from ONNX Runtime's")


if __name__ == "__main__":
    main()
