"""The JSON log."""

import json
import math
import os
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from .._core import Error


def duration_text(duration: timedelta) -> str:
    minutes, seconds = divmod(duration // timedelta(seconds=1), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}.{duration.microseconds:06}"


def jsonable(value: object) -> Any:
    """What JSON has no form for becomes text."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    return duration_text(value) if isinstance(value, timedelta) else repr(value)


def check_not_checkpoint(path: Path) -> None:
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.read(100)
    except OSError:
        return  # Writing it will say what is wrong.
    if b'"loopwright-autotune-log"' in start:
        raise ValueError(f"log_file() would spoil the checkpoint {path}: resume from it with checkpoint()")


def write_json(path: Path, document: object) -> None:
    """A crash leaves the old file or the new one, whole."""
    text = json.dumps(document, indent=2) + "\n"
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            path.write_text(text)  # A pipe or a device must not be replaced.
            return
        try:
            with partial.open("w") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise Error(f"cannot write the log file {path}: {error.strerror}") from None
