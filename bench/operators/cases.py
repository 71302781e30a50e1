"""The operators and subgraphs of Ansor's evaluation, at its shapes and batch 1."""

from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent

# K, S and P are a window's extent, stride and padding. Images are square.
CONVOLUTION = "H CI CO K S P"
RESNET = [(224, 3, 64, 7, 2, 3), (56, 64, 64, 1, 1, 0), (14, 256, 256, 3, 1, 1), (7, 512, 512, 3, 1, 1)]

# For each operator, the names of its sizes and four sets of values.
SHAPES: dict[str, tuple[str, list[tuple[int, ...]]]] = {
    "C1D": (
        "L CI CO K S P",
        [(256, 64, 128, 3, 2, 1), (128, 128, 256, 1, 2, 0), (64, 256, 256, 5, 1, 2), (32, 512, 512, 3, 1, 1)],
    ),
    "C2D": (CONVOLUTION, [*RESNET]),
    "C3D": (CONVOLUTION, [*RESNET]),
    "DIL": (CONVOLUTION, [*RESNET]),
    "GRP": (CONVOLUTION, [(56, 64, 128, 3, 2, 1), *RESNET[1:]]),
    "GMM": ("N M K", [(128, 128, 128), (512, 32, 512), (512, 512, 512), (1024, 1024, 1024)]),
    "DEP": ("H C K S P", [(112, 32, 3, 1, 1), (112, 64, 3, 2, 1), (14, 512, 3, 2, 1), (7, 1024, 3, 1, 1)]),
    "T2D": ("H CI CO", [(4, 512, 256), (8, 256, 128), (16, 128, 64), (32, 64, 3)]),
    "CAP": (
        CONVOLUTION,
        [(16, 32, 32, 3, 2, 1), (8, 32, 32, 3, 1, 1), (16, 8, 16, 3, 2, 1), (8, 16, 16, 3, 1, 1)],
    ),
    "NRM": ("M N", [(256, 256), (512, 512), (1024, 1024), (4096, 1024)]),
    "ConvLayer": (CONVOLUTION, [RESNET[0], (56, 64, 128, 3, 2, 1), (28, 128, 256, 1, 2, 0), RESNET[3]]),
    "TBG": ("L HEADS D", [(128, 12, 64), (128, 16, 64), (64, 12, 128), (128, 12, 128)]),
}


@dataclass(frozen=True)
class Case:
    operator: str
    shape: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.operator}-{'x'.join(map(str, self.shape))}"

    @property
    def file(self) -> Path:
        return FOLDER / f"{self.operator.lower()}.lw"

    @property
    def dims(self) -> dict[str, int]:
        """What `--dim` sets in the file."""
        return dict(zip(SHAPES[self.operator][0].split(), self.shape, strict=True))


CASES = [Case(operator, shape) for operator, (_, shapes) in SHAPES.items() for shape in shapes]

# On these the search is compared with MetaSchedule's. Their shapes are the defaults in their files.
SEARCH_CASES = [
    Case("GMM", (512, 512, 512)),
    Case("C2D", (14, 256, 256, 3, 1, 1)),
    Case("DEP", (112, 32, 3, 1, 1)),
    Case("T2D", (8, 256, 128)),
]
