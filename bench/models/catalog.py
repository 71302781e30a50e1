"""The benchmark's networks."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench.models import generated

TENSET = [
    *("resnet18", "resnet50", "wide-resnet50", "resnext50", "mobilenet-v2", "mobilenet-v3", "densenet121"),
    *("inception-v3", "resnet3d-18", "dcgan", "bert-tiny", "bert-medium", "bert-base", "bert-large"),
]
# One network of each family, for the measurements that would take too long on all.
TYPICAL = ["resnet50", "mobilenet-v2", "bert-base"]
PRETRAINED = ["resnet50-pretrained", "bert-base-pretrained"]
BATCH_8 = "-batch8"


@dataclass(frozen=True)
class Network:
    write: Callable[[Path], None]
    dims: dict[str, int] = field(default_factory=dict)
    # Its name in torch_networks.py, where PyTorch can run it too.
    definition: str | None = None
    # Token ids are drawn from this many.
    vocabulary: int = 100


def from_torch(name: str, *, legacy: bool = False, batch: int = 1) -> Network:
    def write(path: Path) -> None:
        from bench.models import torch_networks  # takes seconds, and only an export needs it

        torch_networks.export(name, path, legacy=legacy, batch=batch)

    return Network(write, definition=name, vocabulary=30000)


def pretrained(name: str) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        from bench.models import pretrained_exports  # takes seconds

        getattr(pretrained_exports, name)(path)

    return write


def download_minilm(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


NETWORKS = {
    **{name: from_torch(name) for name in TENSET + PRETRAINED},
    **{name + BATCH_8: from_torch(name, batch=8) for name in TENSET},
    **{name + "-legacy": from_torch(name, legacy=True) for name in TYPICAL},
    "matmul-1024": Network(partial(generated.write_matmul, 1024, 1024, 1024)),
    "matmul-1009": Network(partial(generated.write_matmul, 1009, 1013, 1019)),
    "minilm": Network(download_minilm, dims={"batch_size": 1, "sequence_length": 128}),
    "vit-base": Network(pretrained("vit")),
    "whisper-tiny-encoder": Network(pretrained("whisper_encoder")),
    "distilgpt2": Network(
        pretrained("distilgpt2"), {"length": 64, "past_length": 16, "total_length": 80}, vocabulary=50000
    ),
}


def export(name: str, folder: Path) -> Path:
    """Returns the network's file in `folder`, which is written first if it is not there."""
    path = folder / f"{name}.onnx"
    if not path.exists():
        print(f"Exporting {path}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            NETWORKS[name].write(Path(scratch, path.name))
            # The model goes last, so that an interrupted export is never taken for a finished one.
            for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == path.name):
                file.replace(folder / file.name)
    return path


def export_apart(names: Iterable[str], folder: Path) -> None:
    """Exports in another process, so that PyTorch's threads and memory are gone before anything is timed."""
    command = [sys.executable, "-m", "bench.models", str(folder), "--networks", *names]
    subprocess.run(command, stdout=sys.stderr, check=True)
