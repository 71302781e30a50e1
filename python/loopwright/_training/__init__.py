"""Trains neural cost models with PyTorch, for `loopwright dataset train`."""
