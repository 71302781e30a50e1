"""Lists, in a dataset, the tasks of TenSet's 14 networks at each batch and input size of its appendix."""

import argparse
import tempfile
from pathlib import Path

from bench.cost_model import listing
from bench.models import catalog, torch_networks

IMAGES = ((1, 4, 8), (224, 240, 256))
TOKENS = ((1, 2, 4), (64, 128, 256))
SIZES = {
    **{name: TOKENS if name.startswith("bert") else IMAGES for name in catalog.TENSET},
    "densenet121": ((1, 2, 4), (224, 240, 256)),
    "inception-v3": ((1, 4, 8), (299,)),
    "resnet3d-18": ((1, 2, 4), (112, 128, 144)),
    # Codes of these sides give images of 64, 80 and 96.
    "dcgan": ((1, 4, 8), (1, 2, 3)),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cost_model.tenset_tasks", description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--networks", nargs="+", choices=SIZES, default=list(SIZES), metavar="NAME")
    arguments = parser.parse_args()
    for name in arguments.networks:
        batches, sizes = (",".join(map(str, numbers)) for numbers in SIZES[name])
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, f"{name}.onnx")
            torch_networks.export_with_open_sizes(name, model)
            listing.add(arguments.dataset, model, batch=batches, size=sizes)


if __name__ == "__main__":
    main()
