"""What chooses the next configuration to measure."""

from .auc_bandit import AUCBandit
from .differential_evolution import DifferentialEvolution
from .exhaustive import Exhaustive
from .model_guided import ModelGuided
from .nelder_mead import NelderMead
from .pattern_search import PatternSearch
from .random import Random
from .round_robin import RoundRobin
from .search_technique import SearchTechnique
from .search_technique_1d import SearchTechnique1D
from .simulated_annealing import SimulatedAnnealing
from .torczon import Torczon

__all__ = [
    "AUCBandit",
    "DifferentialEvolution",
    "Exhaustive",
    "ModelGuided",
    "NelderMead",
    "PatternSearch",
    "Random",
    "RoundRobin",
    "SearchTechnique",
    "SearchTechnique1D",
    "SimulatedAnnealing",
    "Torczon",
]
