from ._built_in import BuiltIn


class PatternSearch(BuiltIn):
    """Probes along each axis, and follows the direction that gained."""

    _name = "pattern-search"
