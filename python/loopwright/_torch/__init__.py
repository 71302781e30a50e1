"""`torch.compile(model, backend="loopwright")`. PyTorch finds `compile_graph` by its entry point."""

from .backend import compile_graph

__all__ = ["compile_graph"]
