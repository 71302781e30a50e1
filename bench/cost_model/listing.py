"""Adds a model's tasks to a dataset."""

import subprocess
import sys
from pathlib import Path


def add(dataset: Path, model: Path, **dims: str) -> None:
    """Each of `dims` is spelt as for `--dim`."""
    print(model.stem, end=": ", flush=True)
    options = [f"--dim={name}={sizes}" for name, sizes in dims.items()]
    subprocess.run(
        [sys.executable, "-m", "loopwright", "dataset", "add", dataset, model, *options], check=True
    )
