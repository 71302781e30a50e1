"""Kernels written as text, beside NumPy and plain C."""
