"""The benchmark's networks. Run this file to export them into a folder."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import generated


@dataclass(frozen=True)
class Network:
    write: Callable[[Path], None]
    dims: dict[str, int] = field(default_factory=dict)


def write_from_torch(name: str, path: Path, *, legacy: bool) -> None:
    import torch_networks  # takes seconds, and only an export needs it

    torch_networks.export(name, path, legacy=legacy)


def download_minilm(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


NETWORKS = {
    **{
        name + suffix: Network(partial(write_from_torch, name, legacy=bool(suffix)))
        for name in ("resnet50", "mobilenet-v2", "bert-base")
        for suffix in ("", "-legacy")
    },
    "matmul-1024": Network(partial(generated.write_matmul, 1024, 1024, 1024)),
    "matmul-1009": Network(partial(generated.write_matmul, 1009, 1013, 1019)),
    "minilm": Network(download_minilm, dims={"batch_size": 1, "sequence_length": 128}),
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS), metavar="NAME")
    arguments = parser.parse_args()
    for name in arguments.networks:
        export(name, arguments.folder)


if __name__ == "__main__":
    main()
