"""Running a language model, token by token."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Error
from ._options import StrPath, Values, integer, make_options, model_path


def token_list(name: str, ids: ArrayLike) -> list[int]:
    """One token, a list of them, or a batch of one list, as tokenisers give it."""
    array = np.asarray(ids)
    if array.size and array.dtype.kind not in "iu":
        given = type(ids).__name__ if array.ndim == 0 else array.dtype.name
        raise TypeError(f"{name} must be the numbers of tokens, as in a tokeniser's input_ids, not {given}")
    if array.ndim > 1 and array.shape[:-1] != (1,):
        raise Error(f"a decoder holds one sequence, but {name} has the shape {list(array.shape)}")
    tokens: list[int] = array.ravel().astype(np.int64).tolist()
    return tokens


class Decoder:
    """A language model and one sequence of tokens, whose keys and values it keeps.

    `path` is the model's .onnx file, or its folder. `context` is the most tokens that it will hold,
    which is by default what the configuration in that folder states.
    The other arguments are those of a session.
    """

    def __init__(
        self,
        path: StrPath,
        threads: int | None = None,
        *,
        context: int | None = None,
        db: StrPath | None = None,
        values: Values | None = None,
        target: str = "host",
        variants: bool = True,
        precision: str = "f32",
    ) -> None:
        options = make_options(
            db, threads, target, None, None, variants=variants, precision=precision, values=values
        )
        self._decoder = _core.Decoder(
            model_path(path), options, 0 if context is None else integer("context", context)
        )

    def step(self, ids: ArrayLike) -> NDArray[np.float32]:
        """Appends tokens, and returns the logits of the last one. After an error, none has been appended."""
        logits: NDArray[np.float32] = self._decoder.step(token_list("ids", ids))
        return logits

    def generate(
        self, ids: ArrayLike, max_tokens: int, *, stop: ArrayLike | set[int] | None = None
    ) -> list[int]:
        """Appends tokens, and then the likeliest one again and again. Returns those.

        It ends after `max_tokens`, after one of `stop`, or when the context is full.
        """
        stops = sorted(stop) if isinstance(stop, set) else [] if stop is None else stop
        return self._decoder.generate(
            token_list("ids", ids), integer("max_tokens", max_tokens), token_list("stop", stops)
        )

    def reset(self) -> None:
        """Forgets all tokens."""
        self._decoder.reset()

    @property
    def length(self) -> int:
        """The tokens that it holds."""
        return self._decoder.length()

    @property
    def context(self) -> int:
        """The most that it can hold."""
        return self._decoder.context()
