"""Constraint-based auto-tuning of any program, with the interface of pyATF."""

from .range import Interval, Set
from .tp import TP
from .tuner import Tuner

__all__ = ["TP", "Interval", "Set", "Tuner"]
