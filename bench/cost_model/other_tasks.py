"""Lists, in a dataset, what TenSet lacks: pipelines, recurrences, narrow types and open sizes."""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

from onnxruntime.quantization import QuantFormat

from bench import BUILD, ROOT
from bench.cost_model import listing, random_kernels
from bench.models import catalog, torch_networks
from bench.quantized import models as quantized

RANDOM_KERNELS = {
    random_kernels.pipeline: 100,
    random_kernels.irregular_pipeline: 60,
    random_kernels.narrow_product: 24,
}
# Made-up row pointers would give it no work.
UNTIMEABLE = "spmv_csr"
RANGES = {"resnet18": "64..224..512", "mobilenet-v3": "64..192..512", "bert-medium": "8..48..256"}


def add_halved(dataset: Path, kernel: Path) -> None:
    """At its own sizes, and with its first size halved."""
    name, size = re.findall(r"^size (\w+) = (\d+)", kernel.read_text(), re.MULTILINE)[0]
    listing.add(dataset, kernel, **{name: f"{size},{int(size) // 2}"})


def add_written_kernels(dataset: Path, scratch: Path) -> None:
    """Every third pipeline or recurrence, in the order of their names, is held out."""
    files = sorted((ROOT / "bench/pipelines/kernels").glob("*.lw"))
    kernels = [file for file in files if "__" not in file.stem and file.stem != UNTIMEABLE]
    for number, kernel in enumerate(kernels, 1):
        if number % 3 == 0:
            listing.add(dataset, Path(shutil.copy(kernel, scratch / f"held-out-{kernel.name}")))
        else:
            add_halved(dataset, kernel)


def add_random_kernels(dataset: Path, scratch: Path) -> None:
    for make, count in RANDOM_KERNELS.items():
        for seed in range(count):
            file = scratch / f"{make.__name__}-{seed}.lw"
            file.write_text(make(seed))
            listing.add(dataset, file)


def add_quantized_networks(dataset: Path, scratch: Path, models: Path) -> None:
    for name in ("resnet18", "mobilenet-v3"):
        file = scratch / f"{name}-qdq.onnx"
        quantized.quantize_statically(QuantFormat.QDQ, catalog.export(name, models), file)
        listing.add(dataset, file)
    file = scratch / "bert-medium-dynamic.onnx"
    quantized.quantize_dynamically(catalog.export("bert-medium", models), file)
    listing.add(dataset, file)


def add_open_networks(dataset: Path, scratch: Path) -> None:
    for name, sizes in RANGES.items():
        file = scratch / f"{name}-open.onnx"
        torch_networks.export_with_open_sizes(name, file)
        listing.add(dataset, file, batch="1", size=sizes)


def add_fused_layers(dataset: Path, scratch: Path) -> None:
    """With MobileNet-V2 held out, few of TenSet's tasks fuse a product with a depthwise convolution."""
    file = scratch / "mnasnet.onnx"
    torch_networks.export_with_open_sizes("mnasnet", file)
    listing.add(dataset, file, batch="1", size="160,224,288")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cost_model.other_tasks", description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--models", type=Path, default=BUILD / "models", help="of exported networks")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        add_written_kernels(arguments.dataset, Path(folder))
        add_random_kernels(arguments.dataset, Path(folder))
        add_quantized_networks(arguments.dataset, Path(folder), arguments.models)
        add_open_networks(arguments.dataset, Path(folder))
        add_fused_layers(arguments.dataset, Path(folder))


if __name__ == "__main__":
    main()
