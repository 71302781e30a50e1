"""Kernel text as a function of arrays."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

from numpy.typing import ArrayLike

from . import _core
from ._arrays import dense
from ._options import Dims, StrPath, make_options, require
from ._rules import DerivationRule
from ._tuning import Progress, TuneResult, cost_model_path, run_tuner, with_warnings


class Kernel:
    """A compiled kernel, as `kernel` returns it."""

    def __init__(self, source: _core.KernelText, options: _core.Options, capped: bool = False) -> None:
        self._source = source
        self._options = options
        self._capped = capped
        self._compile()

    def _compile(self) -> None:
        # Under caps it waits for the first use, since the kernel may need tuning to keep them.
        vars(self).pop("_session", None)
        if not self._capped:
            self._session = _core.Session(self._source, self._options)

    @cached_property
    def _session(self) -> _core.Session:
        return _core.Session(self._source, self._options)

    @cached_property
    def _input_names(self) -> list[str]:
        return [tensor.name for tensor in self._session.inputs()]

    def __call__(self, /, *arrays: ArrayLike, **named: ArrayLike) -> Any:
        """Takes the inputs by name or as they are declared, and returns a new array, or a tuple of several.

        It releases the GIL, and is safe from several threads.
        """
        if len(arrays) > len(self._input_names):
            raise TypeError(f"too many arrays for the kernel's inputs {self._input_names}")
        inputs = dict(zip(self._input_names, arrays, strict=False))
        if twice := inputs.keys() & named.keys():
            raise TypeError(f"the input {min(twice)!r} is given both by position and by name")
        outputs = self._session.run({name: dense(name, value) for name, value in (inputs | named).items()})
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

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
        """Searches as `loopwright.tune` does, in the template if there is one. Later calls run the winner."""
        goal = _core.Goal()
        goal.cost_model = cost_model_path(cost_model)
        tuner = partial(_core.tune_kernel, self._source, self._options, goal)
        try:
            return with_warnings(run_tuner(tuner, time, trials, seed, progress, rules))
        finally:
            # Also after Ctrl-C, since the finished trials may hold a winner.
            self._compile()

    @property
    def schedule(self) -> str:
        """The schedule in use, as text that `kernel` takes back."""
        return self._session.schedule()

    @property
    def loops(self) -> str:
        """The loops that the schedule yields."""
        return self._session.loops()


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
    # To the library, empty text means that no schedule is given.
    source = _core.KernelText(text, "" if schedule is None else schedule or "\n")
    options = make_options(db, threads, target, None, dims, None, max_scratch_bytes, max_code_bytes, variants)
    return Kernel(source, options, capped=(max_scratch_bytes, max_code_bytes) != (None, None))
