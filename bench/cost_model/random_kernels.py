"""Kernel text made from a seed, so that a cost model meets more shapes of program than anyone has written."""

from collections.abc import Callable
from random import Random

WIDTHS = (64, 96, 200, 256, 500, 640, 1024, 1280)
# Whether the operands are signed, and their width, decide which instructions fit.
OPERAND_TYPES = (("u8", "i8"), ("i8", "i8"), ("i16", "i16"), ("bf16", "bf16"))


class Pipeline:
    """A chain of two-dimensional stages, each of which reads the one before."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.height, self.width = random.choice(WIDTHS), random.choice(WIDTHS)
        self.lines = [f"input S0: f32[{self.height}, {self.width}]"]
        self.count = 0

    @property
    def last(self) -> str:
        return f"S{self.count}"

    @property
    def next(self) -> str:
        return f"S{self.count + 1}"

    def add(self, value: str, *, height: int = 0, width: int = 0) -> None:
        self.height, self.width = height or self.height, width or self.width
        self.lines.append(f"{self.next}[y < {self.height}, x < {self.width}]: f32 = {value}")
        self.count += 1

    def pointwise(self) -> None:
        forms = ("max({0}, 0) * 0.5 + 0.1", "tanh({0})", "sqrt(abs({0}) + 1)", "{0} / (2 + abs({0}))")
        self.add(self.random.choice(forms).format(f"{self.last}[y, x]"))

    def stencil(self) -> None:
        rows, columns = self.random.choice(((1, 3), (3, 1), (3, 3), (1, 5), (5, 1)))
        taps = [f"{self.last}[y + {r}, x + {c}]" for r in range(rows) for c in range(columns)]
        value = f"({' + '.join(taps)}) * (1 / {len(taps)})"
        self.add(value, height=self.height - rows + 1, width=self.width - columns + 1)

    def window(self) -> None:
        side, kind = self.random.choice((3, 5)), self.random.choice(("sum", "max"))
        value = f"{kind}(r < {side}, c < {side}) {self.last}[y + r, x + c] * 0.1"
        self.add(value, height=self.height - side + 1, width=self.width - side + 1)

    def clamped(self) -> None:
        above, right = "max(y - 1, 0)", f"min(x + 1, {self.width - 1})"
        self.add(f"({self.last}[{above}, x] + {self.last}[y, {right}]) * 0.5")

    def resample(self) -> None:
        if self.height * self.width < 100_000:
            self.add(f"{self.last}[y / 2, x / 2] * 0.9", height=2 * self.height, width=2 * self.width)
        else:
            value = f"sum(r < 2, c < 2) {self.last}[2 * y + r, 2 * x + c] * 0.25"
            self.add(value, height=self.height // 2, width=self.width // 2)

    def transposition(self) -> None:
        self.add(f"{self.last}[x, y] * 0.9", height=self.width, width=self.height)

    def centring(self) -> None:
        extent, element = self.random.choice(((self.width, "[y, k]"), (self.height, "[k, x]")))
        mean, axis = f"M{self.count}", "y" if element == "[y, k]" else "x"
        other = self.height if axis == "y" else self.width
        self.lines.append(f"{mean}[{axis} < {other}] = sum(k < {extent}) {self.last}{element} / {extent}")
        self.add(f"{self.last}[y, x] - {mean}[{axis}]")

    def product(self) -> None:
        weights, columns = f"W{self.count}", self.random.choice((32, 64, 128))
        self.lines.append(f"{self.random.choice(('const', 'input'))} {weights}: f32[{self.width}, {columns}]")
        self.add(f"sum(k < {self.width}) {self.last}[y, k] * {weights}[k, x]", width=columns)

    def scan(self) -> None:
        before = self.random.choice(
            (
                "select(y >= 1, {0}[y - 1, x], 0)",
                "select(x >= 1, {0}[y, x - 1], 0)",
                f"select(y < {self.height - 1}, {{0}}[y + 1, x], 0)",
                "select(y >= 1 && x >= 1, max({0}[y - 1, x], {0}[y, x - 1]), 0)",
            )
        )
        self.add(f"0.5 * {before.format(self.next)} + {self.last}[y, x]")

    def iteration(self) -> None:
        steps, state = self.random.choice((4, 12, 24)), f"U{self.count}"
        edge = f"t == 0 || y == 0 || x == 0 || y == {self.height - 1} || x == {self.width - 1}"
        points = self.random.choice((("y - 1, x", "y + 1, x", "y, x - 1", "y, x + 1"), ("y, x - 1", "y, x")))
        mean = f"({' + '.join(f'{state}[t - 1, {point}]' for point in points)}) * (1 / {len(points)})"
        axes = f"t < {steps}, y < {self.height}, x < {self.width}"
        self.lines.append(f"{state}[{axes}]: f32 = select({edge}, {self.last}[y, x], {mean})")
        self.add(f"{state}[{steps - 1}, y, x]")

    def lookup(self) -> None:
        table, index = f"T{self.count}", f"i64(clamp({self.last}[y, x], -1, 1) * 30 + 32)"
        self.lines.append(f"input {table}: f32[64]")
        self.add(f"{table}[checked({index}, 64)]")

    def histogram(self) -> None:
        counts, index = f"H{self.count}", f"i64(clamp({self.last}[y, k], -1, 1) * 7 + 8)"
        self.lines.append(
            f"{counts}[y < {self.height}, b < 16] = sum(k < {self.width}) select(b == {index}, 0.01, 0.0)"
        )
        self.add(f"{self.last}[y, x] * {counts}[y, x % 16]")

    def sharpening(self) -> None:
        """A stage with two readers."""
        first = self.last
        for _ in range(self.random.randint(1, 3)):
            self.random.choice((self.stencil, self.pointwise, self.clamped))()
        self.add(f"2 * {first}[y, x] - {self.last}[y, x]")

    def grown(self, weights: dict[Callable[[], None], int], most: int) -> str:
        """The text, after up to `most` more steps that are drawn by their weights."""
        for step in self.random.choices(
            list(weights), list(weights.values()), k=self.random.randint(1, most)
        ):
            step()
        return self.text()

    def text(self) -> str:
        return "\n".join([*self.lines[:-1], f"output {self.lines[-1]}", ""])


def pipeline(seed: int) -> str:
    made = Pipeline(Random(seed))
    weights = {
        made.pointwise: 2,
        made.stencil: 4,
        made.window: 2,
        made.clamped: 1,
        made.resample: 1,
        made.transposition: 1,
        made.centring: 1,
        made.product: 1,
        made.scan: 2,
        made.iteration: 1,
    }
    return made.grown(weights, 5)


def irregular_pipeline(seed: int) -> str:
    made = Pipeline(Random(f"irregular {seed}"))
    weights = {
        made.lookup: 2,
        made.histogram: 1,
        made.sharpening: 3,
        made.stencil: 2,
        made.iteration: 3,
        made.scan: 1,
    }
    return made.grown(weights, 3)


def narrow_product(seed: int) -> str:
    random = Random(seed)
    left, right = OPERAND_TYPES[seed % len(OPERAND_TYPES)]
    rows = random.choice((1, 8, 49, 128, 196, 784))
    columns, depth = random.choice(WIDTHS[:6]), random.choice(WIDTHS)
    wide = "f32" if left == "bf16" else "i32"
    return (
        f"input A: {left}[{rows}, {depth}]\nconst B: {right}[{depth}, {columns}]\n"
        f"output C[i < {rows}, j < {columns}] = sum(k < {depth}) {wide}(A[i, k]) * {wide}(B[k, j])\n"
    )
