"""RISE programs, rewritten one guide at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from os.path import expanduser
from typing import Any, NamedTuple

from . import _core
from ._core import Error
from ._kernel import Kernel, kernel
from ._options import StrPath, require, require_named

__all__ = ["GraphSize", "Limits", "Program", "Step"]


@dataclass(frozen=True)
class Limits:
    """For each search for one sketch. `memory_bytes` is the e-graph's own estimate."""

    nodes: int = 1_000_000
    seconds: float = 10
    memory_bytes: int = 1 << 30

    def _native(self) -> _core.SearchLimits:
        return _core.SearchLimits(self.nodes, self.seconds, self.memory_bytes)


class GraphSize(NamedTuple):
    seconds: float
    nodes: int
    classes: int


@dataclass(frozen=True, repr=False)
class Step:
    """One search, or one strategy. `growth` has the e-graph's size at the start and after each iteration."""

    sketch: str
    stop: str
    seconds: float
    unmatched: str | None
    advice: str | None
    growth: list[GraphSize]
    rewrites: Mapping[str, int]
    _result: "Program | None"

    @property
    def found(self) -> bool:
        return self._result is not None

    def __bool__(self) -> bool:
        return self.found

    @property
    def program(self) -> "Program":
        """Raises Error if the step found none."""
        if self._result is None:
            raise Error(f"the step has no program: {self!r}")
        return self._result

    def __repr__(self) -> str:
        size = f", with {self.growth[-1].nodes} nodes" if self.growth else ""
        heading = f"{self.stop} after {self.seconds * 1e3:.3g} ms{size}"
        if self._result is not None:
            return "\n  ".join([heading, *self._result.loops])
        return (
            f"{heading}; nothing matched {self.unmatched}. Why: {self.advice}" if self.unmatched else heading
        )


def _step(done: _core.RewriteStep) -> Step:
    growth = [GraphSize(size.seconds, size.nodes, size.classes) for size in done.growth]
    result = None if done.program is None else Program._of(done.program)
    return Step(
        done.sketch,
        done.stop,
        done.seconds,
        done.unmatched or None,
        done.advice or None,
        growth,
        done.rewrites,
        result,
    )


def _text(name: str, value: str) -> str:
    require(name, value, isinstance(value, str), "a str")
    return value


def _sizes(dims: Mapping[str, int] | None) -> dict[str, int]:
    require_named("dims", dims or {}, "sizes")
    return dict(dims or {})


class Program:
    """A term, with the names and rules of its text. It never changes, so a step can be tried again."""

    def __init__(self, text: str, *, dims: Mapping[str, int] | None = None) -> None:
        """Takes the text of a .rise file, and does not yet follow its guides."""
        self._native = _core.RiseProgram(_text("text", text), _sizes(dims))

    @classmethod
    def _of(cls, native: _core.RiseProgram) -> "Program":
        program = cls.__new__(cls)
        program._native = native
        return program

    @classmethod
    def open(cls, path: StrPath, *, dims: Mapping[str, int] | None = None) -> "Program":
        return cls._of(_core.RiseProgram.open(expanduser(path), _sizes(dims)))

    def reach(self, sketch: str, *, limits: Limits | None = None) -> Step:
        """Saturates until the sketch is satisfied."""
        return _step(self._native.reach(_text("sketch", sketch), (limits or Limits())._native()))

    def apply(self, strategy: str) -> Step:
        return _step(self._native.apply(_text("strategy", strategy)))

    def guides_toward(self, goal: str) -> list[str]:
        """Sketches that lead toward a nest of loops."""
        return self._native.guides_toward(_text("goal", goal))

    def rewrite(self, *, guides: bool = True, limits: Limits | None = None) -> list[Step]:
        """Takes the text's own steps, up to the first that fails. Without guides it is plain saturation."""
        return [_step(done) for done in self._native.rewrite((limits or Limits())._native(), guides)]

    @property
    def term(self) -> str:
        return self._native.term()

    @property
    def type(self) -> str:
        return self._native.type()

    @property
    def loops(self) -> list[str]:
        """A line for each stage, such as "C: for m / 32, reduce k, vector 32"."""
        return self._native.loops()

    def kernel(self, *, autoschedule: bool = False, **options: Any) -> Kernel:
        """Compiles the term as it stands, with its loops unless `autoschedule`; `rewrite` follows the guides.

        `options` go to `loopwright.kernel`.
        """
        text, schedule = self._native.kernel()
        return kernel(text, schedule=None if autoschedule else schedule or None, **options)

    def __repr__(self) -> str:
        return "\n".join(self.loops) or self.term
