"""Real inputs: crops of scikit-image's photographs, and passages of Python's own manual."""

from collections.abc import Sequence
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import skimage.data
import skimage.transform
import tokenizers
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]
# For tuning, and then the new ones. No photograph or passage is in both.
Feeds = tuple[list[Feed], list[Feed]]

COUNT = 16
SIDE = 224
TOKENS = 128
PHOTOGRAPHS = ["astronaut", "chelsea", "coffee", "rocket", "camera", "coins", "hubble_deep_field", "brick"]


def crop(name: str, random: np.random.Generator) -> NDArray[Any]:
    photograph = np.atleast_3d(getattr(skimage.data, name)())
    side = int(min(photograph.shape[:2]) * random.uniform(0.5, 1))
    top, left = (random.integers(size - side + 1) for size in photograph.shape[:2])
    small = skimage.transform.resize(photograph[top : top + side, left : left + side], (SIDE, SIDE))
    return np.broadcast_to(small, (SIDE, SIDE, 3))


def images(mean: Sequence[float], deviation: Sequence[float]) -> Feeds:
    random = np.random.default_rng(0)
    crops = [crop(PHOTOGRAPHS[n % len(PHOTOGRAPHS)], random) for n in range(2 * COUNT)]
    feeds = [
        {"x": np.ascontiguousarray(((each - mean) / deviation).transpose(2, 0, 1)[None], np.float32)}
        for each in crops
    ]
    return feeds[::2], feeds[1::2]


def passages() -> Feeds:
    tokenizer = tokenizers.Tokenizer.from_pretrained("google-bert/bert-base-uncased")
    tokenizer.enable_truncation(TOKENS)
    encoded = [tokenizer.encode(text).ids for text in dict.fromkeys(topics.values())]
    rows = [np.array([ids], np.int64) for ids in encoded if len(ids) == TOKENS][: 2 * COUNT]
    feeds = [
        {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        for row in rows
    ]
    return feeds[::2], feeds[1::2]
