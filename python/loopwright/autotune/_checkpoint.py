"""What a checkpoint needs."""

from pathlib import Path

from .._core import Error
from .search_space import SearchSpace


def prepare_checkpoint(path: Path, space: SearchSpace) -> None:
    for name, axis in space._axes.items():
        if axis.unnamed is not None:
            raise ValueError(
                f"a checkpoint cannot hold {name} = {axis.at(axis.unnamed)!r}, which has no text of its own "
                "that is the same in every run: give it such a __repr__, define it at the top of a module, "
                "or tune over names and look the objects up"
            )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot make the folder of the checkpoint {path}: {error.strerror}") from None
