"""What a contender's own process does."""

import time
from dataclasses import dataclass
from functools import cache

import loopwright
from bench.common.memory import peak_megabytes
from bench.decoders import gguf_files, onnx_files
from bench.decoders.contenders import Contender, GenAI, LlamaCpp

PROMPT = 128
MORE = 64


@dataclass(frozen=True)
class Timing:
    prompt_seconds: float
    token_seconds: float
    peak_megabytes: float


def steps_of(tokens: list[int]) -> list[list[int]]:
    return [tokens[:PROMPT], *([token] for token in tokens[PROMPT : PROMPT + MORE])]


@cache
def load(contender: str, name: str, threads: int) -> Contender:
    if contender == "llama.cpp":
        return LlamaCpp(gguf_files.file_of(name), threads)
    return (GenAI if contender == "onnxruntime-genai" else loopwright.Decoder)(
        onnx_files.folder_of(name), threads
    )


def time_once(contender: str, name: str, threads: int, tokens: list[int]) -> Timing:
    model = load(contender, name, threads)
    model.reset()
    times = [time.perf_counter()]
    for ids in steps_of(tokens):
        model.step(ids).argmax()
        times.append(time.perf_counter())
    return Timing(times[1] - times[0], (times[-1] - times[1]) / MORE, peak_megabytes())
