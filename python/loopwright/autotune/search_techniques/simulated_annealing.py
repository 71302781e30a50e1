from ._built_in import BuiltIn


class SimulatedAnnealing(BuiltIn):
    """Walks through the space, ever less willing to go uphill."""

    _name = "simulated-annealing"
