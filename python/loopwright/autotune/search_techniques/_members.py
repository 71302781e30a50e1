from collections.abc import Iterable

from ._adapter import AnyTechnique, checked_technique
from .differential_evolution import DifferentialEvolution
from .nelder_mead import NelderMead
from .pattern_search import PatternSearch
from .simulated_annealing import SimulatedAnnealing
from .torczon import Torczon


def members(techniques: Iterable[AnyTechnique] | None) -> list[AnyTechnique]:
    """Those among which RoundRobin or AUCBandit shares its steps."""
    if techniques is None:
        return [SimulatedAnnealing(), DifferentialEvolution(), PatternSearch(), Torczon(), NelderMead()]
    return [checked_technique(technique) for technique in techniques]
