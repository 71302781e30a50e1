from collections.abc import Iterable

from .. import _native
from ..search_space import SearchSpace
from ._adapter import Adapter, AnyTechnique, native_technique
from ._built_in import BuiltIn
from ._members import members


class RoundRobin(BuiltIn):
    """Each technique takes one step in turn."""

    def __init__(self, techniques: Iterable[AnyTechnique] | None = None) -> None:
        self._members = members(techniques)

    def _make(self, space: SearchSpace, adapters: list[Adapter]) -> _native.Technique:
        return _native.Technique.round_robin(
            [native_technique(member, space, adapters) for member in self._members]
        )
