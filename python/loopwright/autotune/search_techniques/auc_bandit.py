from collections.abc import Iterable

from .. import _native
from .._arguments import as_count
from ..search_space import SearchSpace
from ._adapter import Adapter, AnyTechnique, native_technique
from ._built_in import BuiltIn
from ._members import members


class AUCBandit(BuiltIn):
    """Favours the techniques that found new bests in the last `window_size` steps. `c` favours the idle."""

    def __init__(
        self, techniques: Iterable[AnyTechnique] | None = None, c: float = 0.05, window_size: int = 500
    ) -> None:
        self._members = members(techniques)
        self._exploration = float(c)
        self._window = as_count("window_size", window_size, 1, 2**31 - 1)

    def _make(self, space: SearchSpace, adapters: list[Adapter]) -> _native.Technique:
        made = [native_technique(member, space, adapters) for member in self._members]
        return _native.Technique.auc_bandit(made, self._exploration, self._window)
