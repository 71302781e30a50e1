"""Equality saturation, and the code that it finds."""
