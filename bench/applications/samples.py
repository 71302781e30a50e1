"""Inputs whose size depends on their number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

WORDS = (
    *("the", "parcel", "left", "our", "depot", "on", "Monday", "and", "should", "reach", "you", "within"),
    *("three", "days", "please", "keep", "this", "receipt", "for", "returns"),
)


def size(number: int, least: int, most: int, step: int = 1) -> int:
    """No size comes again until all have come."""
    sizes = np.random.default_rng(0).permutation(np.arange(least, most + 1, step))
    return int(sizes[number % len(sizes)])


def sentence(seed: int, words: int) -> str:
    return " ".join(np.random.default_rng(seed).choice(WORDS, words))


def page(height: int, width: int) -> NDArray[np.uint8]:
    image = Image.new("RGB", (width, height), "white")
    for top in range(8, height - 30, 64):
        text = sentence(top + width, 2 + (top + width) % (width // 120))
        ImageDraw.Draw(image).text((8, top), text, fill="black", font=ImageFont.load_default(26))
    return np.asarray(image)


def as_batch(image: NDArray[np.uint8]) -> NDArray[Any]:
    return np.ascontiguousarray(image.transpose(2, 0, 1)[None], np.float32) / 127.5 - 1


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def tokens(batch: int, length: int, least: int, most: int) -> NDArray[np.int64]:
    return np.random.default_rng(length).integers(least, most, (batch, length))
