"""The contenders on a whole network."""

from pathlib import Path

from bench.common.paired import Entry

ONNX_RUNTIME = Entry("ONNX Runtime", {"runtime": "onnxruntime"})
OPENVINO = Entry("OpenVINO", {"runtime": "openvino"})
OPENVINO_AS_IT_COMES = Entry("OpenVINO as it comes", OPENVINO.settings | {"own_precision": True})
UNTUNED = Entry("Loopwright, untuned", {"runtime": "loopwright"})
# The same in a process of its own: what it seems to gain over the first is noise.
CONTROL = Entry("Control", UNTUNED.settings | {"copy": 2})
TORCH_COMPILE = "torch.compile"
TUNED = "Loopwright, tuned"

PEERS = [ONNX_RUNTIME.name, OPENVINO.name, TORCH_COMPILE]


def torch_compile(definition: str, cache: Path) -> Entry:
    settings = {"runtime": "torch.compile", "definition": definition, "cache": str(cache.resolve())}
    return Entry(TORCH_COMPILE, settings)


def tuned(db: Path) -> Entry:
    return Entry(TUNED, {"runtime": "loopwright", "db": str(db)})
