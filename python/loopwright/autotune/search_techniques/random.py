from ._built_in import BuiltIn


class Random(BuiltIn):
    """Draws valid configurations uniformly."""

    _name = "random"
