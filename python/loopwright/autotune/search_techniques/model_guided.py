from ._built_in import BuiltIn


class ModelGuided(BuiltIn):
    """Measures what trees fitted to the results so far find promising. The default."""

    _name = "model-guided"
