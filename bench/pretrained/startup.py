"""Measures a new process's first calls. It takes MEASUREMENT MODEL THREADS, and prints JSON."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import loopwright
from bench.common.memory import peak_megabytes
from bench.pretrained import streams

Opener = Callable[[], loopwright.InferenceSession]

LENGTHS = [int(length) for length in np.random.default_rng(0).permutation(np.arange(6, 129))[:50]]


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def lengths(open_session: Opener, repeats: int) -> dict[str, float]:
    """With one call for each, the length stays open; with more, each gets code of its own."""
    session = open_session()
    session.run(None, streams.sentences(1, 64))
    one = peak_megabytes()
    feeds = [streams.sentences(1, length) for length in LENGTHS for _ in range(repeats)]
    slowest = max(seconds_of(partial(session.run, None, feed)) for feed in feeds)
    return {
        "slowest call, s": slowest,
        "memory over one length": peak_megabytes() / one,
        "compilations": session.compilations,
    }


def decoding(open_session: Opener) -> dict[str, float]:
    session = open_session()
    counts = [session.compilations for _ in streams.decoding_steps(session)]
    return {"compilations in 3 tokens": counts[2], "compilations after them": counts[-1] - counts[2]}


MEASUREMENTS: dict[str, Callable[[Opener], dict[str, float]]] = {
    "load": lambda open_session: {"load, s": seconds_of(open_session)},
    "lengths, once each": partial(lengths, repeats=1),
    "lengths, twice each": partial(lengths, repeats=2),
    "decoding": decoding,
}

if __name__ == "__main__":
    name, model, threads = sys.argv[1:]
    print(
        json.dumps(
            MEASUREMENTS[name](partial(loopwright.InferenceSession, Path(model), threads=int(threads)))
        )
    )
