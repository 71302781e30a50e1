"""Running a model, with ONNX Runtime's calls."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Error
from ._options import Dims, Shapes, StrPath, make_options, model_path, require, require_named
from ._runtime_options import CPU_PROVIDER, SessionOptions


class ThreadOptions(Protocol):
    """What is read of an `onnxruntime.SessionOptions`."""

    @property
    def intra_op_num_threads(self) -> int: ...


@dataclass(frozen=True)
class NodeArg:
    """An input or output as the model declares it. An open dimension is its name, or None."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


FLOAT_TYPES = (np.float16, np.float32, np.float64, ml_dtypes.bfloat16)
OTHER_TYPES = (*FLOAT_TYPES, ml_dtypes.int4, ml_dtypes.uint4)
NUMPY_NAMES = {"float": "float32", "double": "float64"}


def describe(tensor: _core.TensorInfo) -> NodeArg:
    return NodeArg(
        tensor.name, f"tensor({tensor.type})", [None if size == "" else size for size in tensor.shape]
    )


def dense(name: str, value: ArrayLike | SupportsDLPack) -> NDArray[Any]:
    """Copies only an array that is strided, misaligned or in the other byte order."""
    if hasattr(value, "__array__") or not hasattr(value, "__dlpack__"):
        array = np.asarray(value)
    else:
        try:
            array = np.from_dlpack(value)  # type: ignore[arg-type]
        except (BufferError, RuntimeError, TypeError) as error:
            raise Error(f"the input {name!r} cannot be read through DLPack: {error}") from error
    if array.dtype.kind not in "biu" and array.dtype.type not in OTHER_TYPES:
        raise Error(f"the input {name!r} has the unsupported type {array.dtype.name}")
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def warn_of_missing_files(options: object) -> None:
    for name in ("enable_profiling", "optimized_model_filepath"):
        if getattr(options, name, None):
            warnings.warn(f"Loopwright writes no file for {name}", RuntimeWarning, stacklevel=3)


class InferenceSession:
    """A model compiled for this machine, with the best schedules that the tuning database holds.

    `path_or_bytes` is the path of an .onnx, .lw or .rise file, or an ONNX model's bytes. `threads` and `dims`
    override what `sess_options` says of them. `providers`, `provider_options` and the
    `run_options` of `run` are accepted for ONNX Runtime's sake: `target` decides where the model runs.
    With `dims` or `shapes` a model with open dimensions compiles now; other shapes compile on first use.
    `schedule_file` holds a schedule or a template for a .lw file.
    `max_scratch_bytes` and `max_code_bytes` cap each kernel, and select the records tuned under those caps.
    `variants=False` rules out algorithms that round differently, such as Winograd's, and selects records too.
    """

    def __init__(
        self,
        path_or_bytes: StrPath | bytes,
        sess_options: ThreadOptions | None = None,
        providers: Sequence[object] | None = None,
        provider_options: Sequence[object] | None = None,
        *,
        threads: int | None = None,
        db: StrPath | None = None,
        dims: Dims | None = None,
        shapes: Shapes | None = None,
        target: str = "host",
        schedule_file: StrPath | None = None,
        max_scratch_bytes: int | None = None,
        max_code_bytes: int | None = None,
        variants: bool = True,
        precision: str = "f32",
        disabled_optimizers: object = None,
    ) -> None:
        if threads is None and sess_options is not None:
            threads = sess_options.intra_op_num_threads
        warn_of_missing_files(sess_options)

        def load(sizes: Dims | None) -> _core.Session:
            options = make_options(
                db,
                threads,
                target,
                shapes,
                sizes,
                schedule_file,
                max_scratch_bytes,
                max_code_bytes,
                variants,
                precision,
            )
            if isinstance(path_or_bytes, bytes | bytearray | memoryview):
                return _core.Session.from_bytes(bytes(path_or_bytes), options)
            return _core.Session(model_path(path_or_bytes), options)

        self._session = load(dims)
        self._options = sess_options or SessionOptions()
        if dims is None and isinstance(sess_options, SessionOptions):
            # ONNX Runtime passes over the names that a model lacks.
            named = {size for tensor in self._session.inputs() for size in tensor.shape}
            if overrides := {name: size for name, size in sess_options._dims.items() if name in named}:
                self._session = load(overrides)
        self._list_types = {
            tensor.name: NUMPY_NAMES.get(tensor.type, tensor.type) for tensor in self._session.inputs()
        }
        self._positions = {tensor.name: position for position, tensor in enumerate(self._session.outputs())}

    def get_inputs(self) -> list[NodeArg]:
        return [describe(tensor) for tensor in self._session.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        return [describe(tensor) for tensor in self._session.outputs()]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._session.metadata())

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(self, providers: object = None, provider_options: object = None) -> None:
        """`target` decides where the model runs."""

    def get_session_options(self) -> ThreadOptions:
        return self._options

    @property
    def compilations(self) -> int:
        """How often the model has been compiled: once for each new shape, or range of shapes."""
        return self._session.compilations()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike | SupportsDLPack],
        run_options: object = None,
    ) -> list[NDArray[Any]]:
        """Returns the named outputs, or all for None. Releases the GIL, and is safe from several threads."""
        require("output_names", output_names, not isinstance(output_names, str), "a list of names or None")
        require_named("input_feed", input_feed, "arrays")
        for name in output_names or ():
            if name not in self._positions:
                raise Error(
                    f"the model has no output {name!r}; it has {', '.join(map(repr, self._positions))}"
                )
        outputs = self._session.run({name: self._array(name, value) for name, value in input_feed.items()})
        return [outputs[self._positions[name]] for name in output_names] if output_names else outputs

    def _array(self, name: str, value: ArrayLike | SupportsDLPack) -> NDArray[Any]:
        """A list has no type of its own, so it takes the declared one, unless that would drop fractions."""
        array = dense(name, value)
        wanted = np.dtype(self._list_types.get(name, array.dtype))
        if isinstance(value, list) and (array.dtype.kind != "f" or wanted.type in FLOAT_TYPES):
            return np.array(value, wanted)
        return array
