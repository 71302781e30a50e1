"""Packs compare.py with the programs, libraries and models that it needs. It takes BUILD_FOLDER ARCHIVE."""

import math
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import onnx

from bench import ROOT
from bench.gpu import resnet
from bench.models.generated import GraphBuilder

SCRIPTS = ["bench/__init__.py", "bench/gpu/*.py", "bench/operators/*.py", "bench/operators/*.lw"]
LAUNCHER = "import sys\n\nfrom bench.gpu.compare import main\n\nsys.exit(main())\n"
PROGRAMS = ["gpu-peer", "loopwright", "loopwright-worker"]
# Every Linux that runs PyTorch has these.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)\.so")


def write_resnet50(path: Path) -> None:
    """Without its weights, which belong in a file beside it."""
    graph = GraphBuilder()
    offset = 0
    for name, shape in resnet.weight_shapes().items():
        weight = onnx.TensorProto(name=name, data_type=onnx.TensorProto.FLOAT, dims=shape)
        weight.data_location = onnx.TensorProto.EXTERNAL
        length = 4 * math.prod(shape)
        for key, value in {"location": f"{path.stem}.weights", "offset": offset, "length": length}.items():
            weight.external_data.add(key=key, value=str(value))
        graph.weights.append(weight)
        offset += length

    def convolve(conv: resnet.Conv, x: str, added: str | None) -> str:
        y = graph.node(
            "Conv", x, conv.name, f"{conv.name}.bias", strides=[conv.stride] * 2, pads=[conv.size // 2] * 4
        )
        y = y if added is None else graph.node("Add", y, added)
        return graph.node("Relu", y) if conv.relu else y

    def max_pool(x: str) -> str:
        return graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    x = graph.node("Flatten", graph.node("GlobalAveragePool", resnet.features("x", convolve, max_pool)))
    graph.node("Gemm", x, "classes", "classes.bias", transB=1)
    graph.save(path, resnet.IMAGE_SHAPE, [1, resnet.CLASSES])


def libraries_of(program: Path) -> list[Path]:
    listing = subprocess.run(["ldd", program], check=True, capture_output=True, text=True).stdout
    return [
        Path(file)
        for name, file in re.findall(r"(\S+) => (.+) \(0x", listing)
        if not SYSTEM_LIBRARIES.match(name)
    ]


def copy_scripts(bundle: Path) -> None:
    for file in (file for pattern in SCRIPTS for file in ROOT.glob(pattern)):
        folder = bundle / file.parent.relative_to(ROOT)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)
    (bundle / "gpu.py").write_text(LAUNCHER)


def main(build: Path, archive: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        bundle = Path(temporary)
        (bundle / "bin").mkdir()
        programs = [build / "bin" / name for name in PROGRAMS]
        for file in {*programs, *(library for program in programs for library in libraries_of(program))}:
            subprocess.run(["strip", "--strip-unneeded", "-o", bundle / "bin" / file.name, file], check=True)
        copy_scripts(bundle)
        write_resnet50(bundle / "resnet50.onnx")
        with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
            tar.add(bundle, "loopwright-gpu")
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
