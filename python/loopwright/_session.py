"""Running a model, with ONNX Runtime's calls."""

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from . import _core
from ._arrays import tensor_for
from ._core import Error
from ._errors import classified
from ._io_binding import IOBinding
from ._options import Dims, Shapes, StrPath, Values, make_options, model_path, require, require_named
from ._ort_value import OrtValue
from ._precision import TunedPrecision, precision_from
from ._providers import ProviderOptions, Providers, providers_of, target_for
from ._runtime_options import SessionOptions
from .capi.onnxruntime_pybind11_state import Fail, InvalidArgument

# Arrays or what converts to them; for a sequence a list of those, and for an absent optional value None.
Feed = Mapping[str, Any]

# They steer parts that only ONNX Runtime has.
IGNORED_KEYWORDS = frozenset(["disabled_optimizers", "enable_fallback", "read_config_from_model"])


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


def describe(tensor: _core.TensorInfo) -> NodeArg:
    kind = f"seq(tensor({tensor.type}))" if tensor.is_sequence else f"tensor({tensor.type})"
    shape = [] if tensor.is_sequence else [None if size == "" else size for size in tensor.shape]
    return NodeArg(tensor.name, f"optional({kind})" if tensor.is_optional else kind, shape)


def warn_of_missing_files(options: object) -> None:
    for name in ("enable_profiling", "optimized_model_filepath"):
        if getattr(options, name, None):
            warnings.warn(f"Loopwright writes no file for {name}", RuntimeWarning, stacklevel=3)


class InferenceSession:
    """A model compiled for this machine, with the best schedules that the tuning database holds.

    `path_or_bytes` is the path of an .onnx, .lw or .rise file, or an ONNX model's bytes. `threads` and `dims`
    override what `sess_options` says of them, and `target` overrides `providers`.
    With `dims` or `shapes` a model with open dimensions compiles now; other shapes compile on first use.
    A tuple in `dims` is a range of sizes. `values` turns inputs into constants.
    `schedule_file` holds a schedule or a template for a .lw file.
    `max_scratch_bytes` and `max_code_bytes` cap each kernel, and select the records tuned under those caps.
    `variants=False` rules out algorithms that round differently, such as Winograd's, and selects records too.
    """

    def __init__(
        self,
        path_or_bytes: StrPath | bytes,
        sess_options: ThreadOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
        *,
        threads: int | None = None,
        db: StrPath | None = None,
        dims: Dims | None = None,
        shapes: Shapes | None = None,
        values: Values | None = None,
        target: str | None = None,
        schedule_file: StrPath | None = None,
        max_scratch_bytes: int | None = None,
        max_code_bytes: int | None = None,
        variants: bool = True,
        precision: str = "f32",
        tolerance: float | None = None,
        **for_onnxruntime: object,
    ) -> None:
        if unknown := for_onnxruntime.keys() - IGNORED_KEYWORDS:
            raise TypeError(f"InferenceSession got an unexpected keyword argument {min(unknown)!r}")
        if threads is None and sess_options is not None:
            threads = sess_options.intra_op_num_threads
        warn_of_missing_files(sess_options)
        own_options = sess_options if isinstance(sess_options, SessionOptions) else SessionOptions()
        source: bytes | str
        if isinstance(path_or_bytes, bytes | bytearray | memoryview):
            source = bytes(path_or_bytes)
        else:
            source = os.fspath(model_path(path_or_bytes))
        self._model_path = source if isinstance(source, str) else None
        self._model_bytes = source if isinstance(source, bytes) else None
        constants = {**own_options._values, **(values or {})} if own_options._values else values
        self._sess_options = sess_options or own_options

        def load(chosen: str, sizes: Dims | None) -> _core.Session:
            options = make_options(
                db,
                threads,
                chosen,
                shapes,
                sizes,
                schedule_file,
                max_scratch_bytes,
                max_code_bytes,
                variants,
                precision,
                constants,
                tolerance,
            )
            try:
                if isinstance(source, bytes):
                    return _core.Session.from_bytes(source, options)
                return _core.Session(source, options)
            except Error as error:
                raise classified(error) from None

        def load_with_overrides(chosen: str) -> _core.Session:
            session = load(chosen, dims)
            # ONNX Runtime passes over the names that a model lacks.
            named = {size for tensor in session.inputs() for size in tensor.shape}
            overrides = {name: size for name, size in own_options._dims.items() if name in named}
            return load(chosen, overrides) if overrides and dims is None else session

        self._load = load_with_overrides
        self._use_target(target_for(providers, provider_options) if target is None else target)
        if tolerance is not None and self.tuned_precision is None:
            warnings.warn(
                "the model runs in f32, since it has not been tuned for this tolerance or a tighter one",
                RuntimeWarning,
                stacklevel=2,
            )

    @property
    def tuned_precision(self) -> TunedPrecision | None:
        """The formats of its layers. None without a tolerance, or if the model was not tuned for it."""
        return precision_from(self._session.tuned_precision())

    def _use_target(self, target: str) -> None:
        self._session = self._load(target)
        self._target = target
        self._provider_options = providers_of(target)
        self._providers = list(self._provider_options)
        inputs = [*self._session.inputs(), *self._session.overridable_initializers()]
        self._types = {tensor.name: tensor.type for tensor in inputs}
        self._sequences = {tensor.name for tensor in inputs if tensor.is_sequence}
        self._positions = {tensor.name: position for position, tensor in enumerate(self._session.outputs())}

    def get_inputs(self) -> list[NodeArg]:
        return [describe(tensor) for tensor in self._session.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        return [describe(tensor) for tensor in self._session.outputs()]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._session.metadata())

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [describe(tensor) for tensor in self._session.overridable_initializers()]

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[ProviderOptions] | None = None
    ) -> None:
        """Loads the model again, if they choose another device."""
        target = target_for(providers, provider_options)
        if providers_of(target) != self._provider_options:
            self._use_target(target)

    def get_session_options(self) -> ThreadOptions:
        return self._sess_options

    def disable_fallback(self) -> None:
        """A session never moves to another device by itself."""

    def enable_fallback(self) -> None:
        """A session never moves to another device by itself."""

    @property
    def compilations(self) -> int:
        """How often the model, or a piece of it, has been compiled for a shape or a range of shapes."""
        return self._session.compilations()

    def finish_compiling(self) -> None:
        """Waits for the code that is being made in the background, for shapes that recur."""
        self._session.finish_compiling()

    def run(
        self, output_names: Sequence[str] | None, input_feed: Feed, run_options: object = None
    ) -> list[Any]:
        """Returns the named outputs, or all for None. Releases the GIL, and is safe from several threads."""
        return self._run(output_names, input_feed, run_options, {})

    def _run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        run_options: object,
        places: dict[str, str],
    ) -> list[Any]:
        """`places` names the inputs that some outputs overwrite."""
        require("output_names", output_names, not isinstance(output_names, str), "a list of names or None")
        require_named("input_feed", input_feed, "arrays")
        for name in output_names or ():
            if name not in self._positions:
                raise InvalidArgument(
                    f"the model has no output {name!r}; it has {', '.join(map(repr, self._positions))}"
                )
        if getattr(run_options, "terminate", False):
            raise Fail("the run's options say to terminate")
        inputs = {name: self._value(name, value) for name, value in input_feed.items()}
        try:
            outputs = self._session.run_in_place(inputs, places) if places else self._session.run(inputs)
        except Error as error:
            raise classified(error) from None
        return [outputs[self._positions[name]] for name in output_names] if output_names else outputs

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: object = None,
    ) -> list[OrtValue]:
        return [OrtValue(value) for value in self.run(output_names, input_dict_ort_values, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: object = None,
    ) -> None:
        """Runs on another thread, which then calls `callback` with the outputs, `user_data` and any error."""
        feed = dict(input_feed)

        def run_and_call() -> None:
            try:
                outputs, failure = self.run(output_names, feed, run_options), ""
            except Exception as error:  # The callback is the caller's only way to learn of it.
                outputs, failure = [], str(error) or type(error).__name__
            callback(outputs, user_data, failure)

        threading.Thread(target=run_and_call).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: object = None) -> None:
        if not iobinding.places:
            raise InvalidArgument("no output is bound")
        is_plain = not self._sequences and all(value.is_tensor() for value in iobinding.inputs.values())
        shared = iobinding.shared_buffers() if is_plain else {}
        iobinding.deliver(self._run(list(iobinding.places), iobinding.inputs, run_options, shared))

    def _value(self, name: str, given: Any) -> Any:
        value = given.value if isinstance(given, OrtValue) else given
        if value is None:
            return None
        if name in self._sequences and isinstance(value, list | tuple):
            return [tensor_for(name, element, self._types[name]) for element in value]
        return tensor_for(name, value, self._types.get(name))
