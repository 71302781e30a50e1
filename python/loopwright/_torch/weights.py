"""Follows the weights that are compiled into sessions.

A session folds, transforms and packs its weights once, and is much faster for it. But PyTorch keeps no
record of a write through `.data`, NumPy or another process. So each call compares every byte of the live
weights with a snapshot.
"""

import ctypes
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from torch import Tensor
from torch.fx import Node

from .memory import span

# A weight that changes twice within this many calls costs less as an input than as new sessions.
CALLS_TO_REPAY_A_SESSION = 100
# Fewer bytes do not repay starting a thread.
BYTES_FOR_A_THREAD = 4 << 20

# It runs at the speed of memory and without the GIL, and unlike `==` it takes a NaN to equal itself.
memcmp = ctypes.CDLL(None).memcmp
memcmp.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


def is_compiled_in(weight: Node) -> bool:
    """A product reads a matrix where it lies for less than the comparison would cost, and needs no copy."""
    value = weight.meta["val"]
    return isinstance(value, Tensor) and not (value.dim() == 2 and value.is_contiguous())


def layout_of(tensor: Tensor) -> tuple[object, ...]:
    return tensor.dtype, tensor.shape, tensor.stride()


class Snapshot:
    """A copy of a weight's memory, with the weight's strides."""

    def __init__(self, weight: Tensor) -> None:
        memory = weight.detach().as_strided((span(weight),), (1,)).clone()
        self.tensor = memory.as_strided(weight.shape, weight.stride())
        self.layout = layout_of(weight)
        self.address: int = memory.data_ptr()
        self.size: int = memory.nbytes


def find_changed(snapshots: Mapping[int, Snapshot], arguments: Sequence[Any], threads: int) -> set[int]:
    changed = {
        position for position, kept in snapshots.items() if layout_of(arguments[position]) != kept.layout
    }
    pairs = [(at, arguments[at].data_ptr(), kept) for at, kept in snapshots.items() if at not in changed]
    threads = max(1, min(threads, sum(kept.size for _, _, kept in pairs) // BYTES_FOR_A_THREAD))
    chunks = iter(
        [
            (position, live + start, kept.address + start, min(BYTES_FOR_A_THREAD, kept.size - start))
            for position, live, kept in pairs
            for start in range(0, kept.size, BYTES_FOR_A_THREAD)
        ]
    )

    def compare() -> set[int]:
        return {position for position, live, kept, size in chunks if memcmp(live, kept, size)}

    # A pool that outlived the call would have no threads in a forked process.
    with ThreadPoolExecutor(threads) as pool:
        helpers = [pool.submit(compare) for _ in range(threads - 1)]
        return changed.union(compare(), *(helper.result() for helper in helpers))


# By the weight's address. Dynamo makes several graphs of one module, and they share its snapshots.
SNAPSHOTS: weakref.WeakValueDictionary[int, Snapshot] = weakref.WeakValueDictionary()


def snapshot_of(weight: Tensor) -> Snapshot:
    kept = SNAPSHOTS.get(weight.data_ptr())
    if kept is None or find_changed({0: kept}, [weight], threads=1):
        kept = SNAPSHOTS[weight.data_ptr()] = Snapshot(weight)
    return kept


class Weights:
    """One module's weights, by their positions among a piece's arguments."""

    def __init__(self, arguments: Sequence[Any], positions: Sequence[int]) -> None:
        self.snapshots = {position: snapshot_of(arguments[position]) for position in positions}
        self.calls = 0
        self.last_change: dict[int, int] = {}

    def update(self, arguments: Sequence[Any], threads: int) -> bool:
        """Returns whether any has changed. One that changes often loses its snapshot, and is fed instead."""
        self.calls += 1
        changed = find_changed(self.snapshots, arguments, threads)
        for position in changed:
            last = self.last_change.get(position)
            if last is not None and self.calls - last < CALLS_TO_REPAY_A_SESSION:
                del self.snapshots[position]
            else:
                self.snapshots[position] = snapshot_of(arguments[position])
            self.last_change[position] = self.calls
        return bool(changed)
