"""Runs of calls whose shapes keep changing. Each takes any session, and returns what to compare."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]

# "Hello, my dog is cute and"
PROMPT = [15496, 11, 616, 3290, 318, 13779, 290]
TOKENS = 64


def decoding_steps(session: Any) -> Iterator[NDArray[Any]]:
    """Greedy, with a key-value cache. Gives the logits of each new token."""
    tokens, mask, *cached = session.get_inputs()
    past = [np.zeros((1, declared.shape[1], 0, declared.shape[3]), np.float32) for declared in cached]
    ids = np.array([PROMPT])
    for _ in range(TOKENS):
        feed = {tokens.name: ids, mask.name: np.ones((1, past[0].shape[2] + ids.size), np.int64)}
        logits, *past = session.run(
            None, feed | {c.name: array for c, array in zip(cached, past, strict=True)}
        )
        yield logits[0, -1]
        ids = logits[:, -1:].argmax(-1)


def decode(session: Any) -> Arrays:
    return [np.stack(list(decoding_steps(session)))]


def sentences(batch: int, length: int) -> dict[str, NDArray[Any]]:
    """All but the first are padded."""
    ids = np.random.default_rng(length).integers(30000, size=(batch, length))
    mask = np.arange(length) < np.linspace(length, length / 2, batch)[:, None]
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}


def embed(shapes: Sequence[Sequence[int]]) -> Callable[[Any], Arrays]:
    return lambda session: [session.run(None, sentences(*shape))[0] for shape in shapes]


def random_shapes(most_batch: int) -> list[list[int]]:
    shapes: list[list[int]] = (
        np.random.default_rng(0).integers([1, 4], [most_batch + 1, 129], (24, 2)).tolist()
    )
    return shapes


STREAMS = {
    "decode": decode,
    "lengths": embed(random_shapes(1)),
    "batches and lengths": embed(random_shapes(4)),
}
