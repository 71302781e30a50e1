"""Errors that several modules raise."""

from .._core import Error


class SearchSpaceError(Error, ValueError):
    """The parameters give no space: it is empty, past a limit, or wrongly described."""
