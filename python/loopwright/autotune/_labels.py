"""Text that names an object alike in every run, so that a checkpoint can hold it."""

import hashlib
import re
from collections.abc import Iterable
from types import FunctionType

import numpy as np

ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
LONGEST_LABEL = 200


class UnstableError(Exception):
    pass


def texts_of(values: Iterable[object]) -> list[str]:
    return [text_of(value) for value in values]


def text_of(value: object) -> str:
    if type(value) is str:
        return repr(value)
    if type(value) is tuple:
        return f"({', '.join(texts_of(value))})"
    if type(value) is list:
        return f"[{', '.join(texts_of(value))}]"
    if type(value) is dict:
        return f"dict({', '.join(texts_of(value.items()))})"
    if type(value) is set or type(value) is frozenset:
        return f"{type(value).__name__}({', '.join(sorted(texts_of(value)))})"
    if type(value) is np.ndarray and not value.dtype.hasobject:
        # Its repr rounds, and leaves elements out.
        return f"array({value.dtype}, {value.shape}, {hashlib.sha256(value.tobytes()).hexdigest()})"
    if isinstance(value, FunctionType | type):
        # Lambdas share a name, and so does all that one function makes.
        if "<" in value.__qualname__:
            raise UnstableError
        return f"{value.__module__}.{value.__qualname__}"
    if ADDRESS.search(text := repr(value)):
        raise UnstableError
    return text


def label_of(value: object) -> str | None:
    """The brackets keep None apart from "None"."""
    try:
        text = text_of(value).encode(errors="backslashreplace").decode()
    except Exception:  # Any repr may fail, and only a checkpoint needs one.
        return None
    if len(text) > LONGEST_LABEL:
        text = f"{text[:LONGEST_LABEL]}... {hashlib.sha256(text.encode()).hexdigest()}"
    return f"<{text}>"
