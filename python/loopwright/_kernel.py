"""Kernel text as a function of arrays."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import dense
from ._options import Dims, StrPath, make_options, require
from ._rules import DerivationRule
from ._tuning import Progress, TuneResult, cost_model_path, run_tuner, with_warnings


def _run_into(session: _core.Session, inputs: dict[str, NDArray[Any]], out: tuple[Any, ...]) -> None:
    for array in out:
        require("out", array, isinstance(array, np.ndarray), "an array, or a tuple of arrays")
        if not array.flags.writeable:
            raise ValueError("an array in out is read-only")
    # Generated code writes dense memory, in the machine's byte order.
    filled = [dense("out", array) for array in out]
    session.run_into(inputs, filled)
    for array, result in zip(out, filled, strict=True):
        if not np.may_share_memory(array, result):
            array[...] = result


class Kernel:
    """A compiled kernel, as `kernel` returns it."""

    def __init__(self, text: str, schedule: str, options: Callable[..., _core.Options], capped: bool) -> None:
        self._declared = _core.KernelText(text, schedule, False)
        self._flexible = _core.KernelText(text, schedule, True)
        self._options = options
        self._capped = capped
        # The input shapes of the latest call, unless they were the declared ones.
        self._shapes: dict[str, tuple[int, ...]] | None = None
        self._compile()

    def _compile(self) -> None:
        vars(self).pop("_session", None)
        vars(self).pop("_session_for_any_size", None)
        # Under caps it waits for the first use, since the kernel may need tuning to keep them.
        if not self._capped:
            self._session = _core.Session(self._declared, self._options())

    @cached_property
    def _session(self) -> _core.Session:
        return _core.Session(self._declared, self._options())

    @cached_property
    def _session_for_any_size(self) -> _core.Session:
        return _core.Session(self._flexible, self._options())

    @cached_property
    def _declared_shapes(self) -> dict[str, tuple[int | str, ...]]:
        return {tensor.name: tuple(tensor.shape) for tensor in self._session.inputs()}

    def _fits_declaration(self, shapes: dict[str, tuple[int, ...]]) -> bool:
        return all(
            isinstance(declared, str) or declared == size
            for name, shape in shapes.items()
            for declared, size in zip(self._declared_shapes.get(name, ()), shape, strict=False)
        )

    def __call__(self, /, *arrays: ArrayLike, **named: Any) -> Any:
        """Takes the inputs by name or as they are declared, and returns a new array, or a tuple of several.

        The inputs' shapes decide the kernel's sizes. `out=` gives an array, or a tuple, to fill in place of
        new ones. It releases the GIL, and is safe from several threads.
        """
        names = self._declared_shapes
        out = named.pop("out", None) if "out" not in names else None
        if len(arrays) > len(names):
            raise TypeError(f"too many arrays for the kernel's inputs {list(names)}")
        given = dict(zip(names, arrays, strict=False))
        if twice := given.keys() & named.keys():
            raise TypeError(f"the input {min(twice)!r} is given both by position and by name")
        inputs = {name: dense(name, value) for name, value in (given | named).items()}
        shapes = {name: array.shape for name, array in inputs.items()}
        is_as_declared = shapes == names
        session = (
            self._session if is_as_declared or self._fits_declaration(shapes) else self._session_for_any_size
        )
        if out is None:
            outputs = session.run(inputs)
            out = outputs[0] if len(outputs) == 1 else tuple(outputs)
        else:
            _run_into(session, inputs, out if isinstance(out, tuple) else (out,))
        self._shapes = None if is_as_declared else shapes
        return out

    def _at_latest_sizes(self) -> tuple[_core.KernelText, _core.Options]:
        return (self._declared if self._shapes is None else self._flexible), self._options(self._shapes)

    def _listed_session(self) -> _core.Session:
        return self._session if self._shapes is None else _core.Session(*self._at_latest_sizes())

    def tune(
        self,
        *,
        time: float | None = None,
        trials: int | None = None,
        seed: int = 0,
        progress: Progress = True,
        rules: Iterable[DerivationRule] = (),
        cost_model: StrPath | None = None,
    ) -> TuneResult:
        """Searches as `loopwright.tune` does, in the template if there is one. Later calls run the winner.

        It tunes for the sizes of the latest call, or before any call for the declared ones.
        """
        goal = _core.Goal()
        goal.cost_model = cost_model_path(cost_model)
        tuner = partial(_core.tune_kernel, *self._at_latest_sizes(), goal)
        try:
            return with_warnings(run_tuner(tuner, time, trials, seed, progress, rules))
        finally:
            # Also after Ctrl-C, since the finished trials may hold a winner.
            self._compile()

    @property
    def schedule(self) -> str:
        """The schedule in use, as text that `kernel` takes back."""
        return self._listed_session().schedule()

    @property
    def loops(self) -> str:
        """The loops that the schedule yields."""
        return self._listed_session().loops()


def kernel(
    text: str,
    *,
    schedule: str | None = None,
    dims: Dims | None = None,
    threads: int | None = None,
    db: StrPath | None = None,
    target: str = "host",
    max_scratch_bytes: int | None = None,
    max_code_bytes: int | None = None,
    variants: bool = True,
) -> Kernel:
    """Compiles kernel text, with the values in `dims` for its sizes.

    `schedule` is the text of a schedule or a template, and replaces any in `text`; an empty one leaves the
    loops as they are written. With none at all, the kernel gets the best in `db`, or the default.
    With a cap on its scratch memory or its code it is compiled on first use, so that it can be tuned before.
    """
    require("text", text, isinstance(text, str), "a str")
    require("schedule", schedule, isinstance(schedule, str | None), "a str")
    dims = None if dims is None else dict(dims) if isinstance(dims, Mapping) else dims

    def options(shapes: dict[str, tuple[int, ...]] | None = None) -> _core.Options:
        fixed = (
            dims
            if shapes is None or dims is None
            else {n: s for n, s in dims.items() if isinstance(s, Integral)}
        )
        return make_options(
            db, threads, target, shapes, fixed, None, max_scratch_bytes, max_code_bytes, variants
        )

    options()
    # To the library, empty text means that no schedule is given.
    steps = "" if schedule is None else schedule or "\n"
    return Kernel(text, steps, options, capped=(max_scratch_bytes, max_code_bytes) != (None, None))
