"""From ONNX Runtime's execution providers to a target."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cache

from . import _core

CPU_PROVIDER = "CPUExecutionProvider"
CUDA_PROVIDER = "CUDAExecutionProvider"

ProviderOptions = Mapping[str, object]
Providers = Sequence[str | tuple[str, ProviderOptions]]


def get_all_providers() -> list[str]:
    return [CUDA_PROVIDER, CPU_PROVIDER]


@cache
def has_cuda() -> bool:
    return _core.has_target("cuda")


def get_available_providers() -> list[str]:
    return get_all_providers() if has_cuda() else [CPU_PROVIDER]


def get_device() -> str:
    return "GPU" if has_cuda() else "CPU"


def target_for(providers: Providers | None, provider_options: Sequence[ProviderOptions] | None) -> str:
    """The first provider that is available decides. Those before it are warned of."""
    for position, provider in enumerate([providers] if isinstance(providers, str) else providers or ()):
        name, options = (provider, {}) if isinstance(provider, str) else provider
        if provider_options and position < len(provider_options):
            options = provider_options[position] or options
        if name == CPU_PROVIDER:
            break
        if name == CUDA_PROVIDER and has_cuda():
            return f"cuda:{options.get('device_id', 0)}"
        warnings.warn(
            f"the provider {name!r} is not available; those that are: {', '.join(get_available_providers())}",
            stacklevel=3,
        )
    return "host"


def providers_of(target: str) -> dict[str, dict[str, str]]:
    """Each with its options."""
    kind, _, device = target.partition(":")
    return ({CUDA_PROVIDER: {"device_id": device or "0"}} if kind == "cuda" else {}) | {CPU_PROVIDER: {}}
