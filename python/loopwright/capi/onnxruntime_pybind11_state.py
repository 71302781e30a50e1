"""ONNX Runtime's exceptions. Each is a `loopwright.Error`."""

from .._core import Error


class Fail(Error):
    """Whatever has no class of its own."""


class InvalidArgument(Error, ValueError):
    """An input or an output is missing or unknown, or has the wrong type, shape or value."""


class NoSuchFile(Error):
    """The model's file cannot be opened."""


class InvalidProtobuf(Error):
    """The file is not a whole ONNX model."""


class InvalidGraph(Error):
    """The model's nodes do not make a graph."""


class NotImplemented(Error):
    """The model has an operator, a type or an opset that is not supported."""


class RuntimeException(Error):
    """Never raised."""


class EPFail(Error):
    """Never raised."""


class EngineError(Error):
    """Never raised."""


class NoModel(Error):
    """Never raised."""
