from .._arguments import as_count
from .._native import Until
from .abort_condition import BuiltIn


class Evaluations(BuiltIn):
    """This many configurations have been measured."""

    def __init__(self, evaluations: int) -> None:
        super().__init__(Until.evaluations(as_count("evaluations", evaluations)), evaluations=evaluations)


class ValidEvaluations(BuiltIn):
    """This many configurations have got a cost."""

    def __init__(self, valid_evaluations: int) -> None:
        count = as_count("valid_evaluations", valid_evaluations)
        super().__init__(Until.valid_evaluations(count), valid_evaluations=valid_evaluations)
