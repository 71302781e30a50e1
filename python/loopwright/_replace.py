"""Has code that imports ONNX Runtime use Loopwright."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from .capi import onnxruntime_pybind11_state

# The release of ONNX Runtime whose interface is followed, for libraries that compare versions.
VERSION = "1.22.0"

NAMES = (
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
)


def module_named(name: str) -> ModuleType:
    """The installed one, whose tools for quantising and optimising then still work, or else an empty one."""
    if name not in sys.modules and find_spec(name) is None:
        sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, sys.modules[name])
    return import_module(name)


def replace_onnxruntime() -> None:
    """From now on, `onnxruntime.InferenceSession` and the names that go with it are Loopwright's.

    Call it before importing a library that uses ONNX Runtime, which may keep the names that it finds.
    """
    package = module_named("onnxruntime")
    vars(package).setdefault("__version__", VERSION)
    vars(package).update({name: getattr(sys.modules[__package__], name) for name in NAMES})
    module_named("onnxruntime.capi")
    exceptions = {
        name: each for name, each in vars(onnxruntime_pybind11_state).items() if isinstance(each, type)
    }
    vars(module_named("onnxruntime.capi.onnxruntime_pybind11_state")).update(exceptions)
