"""A check and benchmark for a machine with an NVIDIA GPU."""
