"""A language model's `generate` through `torch.compile`, beside eager PyTorch."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Any
from unittest import mock

from bench.common import paired
from bench.common.memory import peak_megabytes

NAME = "generation"
HEADS = ["Contender", "First s", "Later s", "Over eager", "Exports", "Peak MB", "Tokens"]
MODEL = "distilbert/distilgpt2"
PROMPT_TOKENS = 16
NEW_TOKENS = 64
ROUNDS = 5


@dataclass(frozen=True)
class Generation:
    seconds: float
    exports: int
    peak_megabytes: float
    tokens: list[int]


@cache
def load(is_compiled: bool, threads: int) -> Any:
    import torch
    import transformers

    torch.set_num_threads(threads)
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(MODEL)
    if is_compiled:
        model.forward = torch.compile(model.forward, backend="loopwright")
    return model.eval()


def generate(is_compiled: bool, threads: int) -> Generation:
    import torch

    model = load(is_compiled, threads)
    prompt = torch.arange(100, 100 + PROMPT_TOKENS)[None]
    with mock.patch("torch.onnx.export", wraps=torch.onnx.export) as export:
        start = time.perf_counter()
        tokens = model.generate(
            prompt, max_new_tokens=NEW_TOKENS, min_new_tokens=NEW_TOKENS, do_sample=False, pad_token_id=0
        )
        seconds = time.perf_counter() - start
    return Generation(seconds, export.call_count, peak_megabytes(), tokens[0].tolist())


def time_generation(threads: int) -> list[list[str]]:
    print("Timing", NAME, file=sys.stderr)
    context = multiprocessing.get_context("spawn")
    eager: list[Generation] = []
    compiled: list[Generation] = []
    with ProcessPoolExecutor(1, context) as theirs, ProcessPoolExecutor(1, context) as ours:
        for _ in range(1 + ROUNDS):
            for process, own in ((theirs, eager), (ours, compiled)):
                time.sleep(paired.PAUSE_SECONDS)
                own.append(process.submit(generate, own is compiled, threads).result())
    return [
        [
            name,
            f"{own[0].seconds:.1f}",
            f"{median(each.seconds for each in own[1:]):.2f}",
            f"{median(a.seconds / b.seconds for a, b in zip(eager[1:], own[1:], strict=True)):.2f}x",
            str(sum(each.exports for each in own)),
            f"{own[-1].peak_megabytes:.0f}",
            "equal" if all(each.tokens == eager[0].tokens for each in own) else "WRONG",
        ]
        for name, own in (("Eager", eager), ("Loopwright", compiled))
    ]
