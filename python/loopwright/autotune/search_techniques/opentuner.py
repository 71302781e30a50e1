from .auc_bandit import AUCBandit
from .differential_evolution import DifferentialEvolution
from .nelder_mead import NelderMead
from .simulated_annealing import SimulatedAnnealing


class OpenTuner(AUCBandit):
    """For scripts that ask for OpenTuner: a bandit over techniques of its kind. No database is kept."""

    def __init__(self, database_path: str | None = None) -> None:
        super().__init__([DifferentialEvolution(), SimulatedAnnealing(), NelderMead()])
