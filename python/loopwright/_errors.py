"""Gives a session's errors the classes that ONNX Runtime's would have."""

import re

from ._core import Error
from .capi import onnxruntime_pybind11_state as classes

# The first that matches a message counts.
CLASSES: dict[str, type[Error]] = {
    r"^cannot open ": classes.NoSuchFile,
    r"not an ONNX model|truncated or damaged|Git LFS pointer": classes.InvalidProtobuf,
    r"^input '|^the model has no input|is out of range": classes.InvalidArgument,
    r"unsupported operators|not supported": classes.NotImplemented,
    r"has a cycle|is not defined|is defined twice": classes.InvalidGraph,
}


def classified(error: Error) -> Error:
    matching = (kind for pattern, kind in CLASSES.items() if re.search(pattern, str(error)))
    return next(matching, classes.Fail)(*error.args)
