"""Kernels of several stages, as users write them, beside plain C and Halide's autoschedulers."""
