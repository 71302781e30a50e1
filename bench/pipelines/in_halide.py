"""The image pipelines in Halide, with no schedule. Halide lists the innermost axis first."""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path

import halide as hl

from bench.pipelines.references import BINOMIAL, Array

x, y, z, c = (hl.Var(name) for name in "xyzc")


def stage(name: str, axes: tuple[hl.Var, ...], value: hl.Expr) -> hl.Func:
    function = hl.Func(name)
    function[axes] = value
    return function


def total(terms: Iterable[hl.Expr]) -> hl.Expr:
    return reduce(operator.add, terms)


def binomial(at: Callable[[int], hl.Expr]) -> hl.Expr:
    return total(tap * at(offset) for offset, tap in enumerate(BINOMIAL))


def unit(value: hl.Expr) -> hl.Expr:
    return hl.clamp(value, hl.f32(0), hl.f32(1))


def bilateral(image: hl.ImageParam, height: int, width: int) -> hl.Func:
    cell = hl.RDom([(0, 8), (0, 8)])
    column, row = hl.clamp(8 * (x - 2) + cell.x, 0, width - 1), hl.clamp(8 * (y - 2) + cell.y, 0, height - 1)
    value = unit(image[column, row])
    inside = (x >= 2) & (x < width // 8 + 2) & (y >= 2) & (y < height // 8 + 2)
    grid = stage("Grid", (x, y, z, c), hl.f32(0))
    grid[x, y, hl.i32(value * 10 + hl.f32(0.5)) + 2, c] += hl.select(
        inside, hl.select(c == 0, value, hl.f32(1)), hl.f32(0)
    )

    blur_z = stage("Bz", (x, y, z, c), binomial(lambda k: grid[x, y, z + k, c]))
    blur_x = stage("Bx", (x, y, z, c), binomial(lambda k: blur_z[x + k, y, z, c]))
    blur_y = stage("By", (x, y, z, c), binomial(lambda k: blur_x[x, y + k, z, c]))

    def in_plane(plane: hl.Expr) -> hl.Expr:
        upper, lower = (
            hl.lerp(
                blur_y[x / 8, y / 8 + p, plane, c], blur_y[x / 8 + 1, y / 8 + p, plane, c], hl.f32(x % 8) / 8
            )
            for p in range(2)
        )
        return hl.lerp(upper, lower, hl.f32(y % 8) / 8)

    level = unit(image[x, y]) * 10
    below = hl.i32(level)
    sums = stage("S", (x, y, c), hl.lerp(in_plane(below), in_plane(below + 1), level - below))
    return stage("R", (x, y), sums[x, y, 0] / sums[x, y, 1])


def blur_u8(image: hl.ImageParam, height: int, width: int) -> hl.Func:
    padded = hl.BoundaryConditions.repeat_edge(image)
    down = stage("By", (x, y), binomial(lambda r: hl.u16(padded[x, y + r - 2])))
    return stage("R", (x, y), hl.u8((binomial(lambda s: down[x + s - 2, y]) + 128) / 256))


def harris(image: hl.ImageParam, height: int, width: int) -> hl.Func:
    red, green, blue = (image[x, y, channel] for channel in range(3))
    g = stage("G", (x, y), hl.f32(0.299) * red + hl.f32(0.587) * green + hl.f32(0.114) * blue)
    across = g[x + 2, y] - g[x, y] + 2 * (g[x + 2, y + 1] - g[x, y + 1]) + g[x + 2, y + 2] - g[x, y + 2]
    down = g[x, y + 2] - g[x, y] + 2 * (g[x + 1, y + 2] - g[x + 1, y]) + g[x + 2, y + 2] - g[x + 2, y]
    ix = stage("Ix", (x, y), across * hl.f32(1 / 12))
    iy = stage("Iy", (x, y), down * hl.f32(1 / 12))

    def summed(name: str, left: hl.Func, right: hl.Func) -> hl.Expr:
        product = stage(f"I{name}", (x, y), left[x, y] * right[x, y])
        window = total(product[x + s, y + r] for r in range(3) for s in range(3))
        return stage(f"S{name}", (x, y), window)[x, y]

    xx, yy, xy = summed("xx", ix, ix), summed("yy", iy, iy), summed("xy", ix, iy)
    return stage("R", (x, y), xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy))


def histeq(image: hl.ImageParam, height: int, width: int) -> hl.Func:
    pixel, level = hl.RDom([(0, width), (0, height)]), hl.RDom([(1, 255)])
    counts = stage("Hist", (x,), hl.i32(0))
    counts[hl.i32(image[pixel.x, pixel.y])] += 1
    so_far = stage("Cdf", (x,), counts[0])
    so_far[level.x] = so_far[level.x - 1] + counts[level.x]
    table = stage("Lut", (x,), hl.u8(so_far[x] * 255 / (height * width)))
    return stage("R", (x, y), table[hl.i32(image[x, y])])


def stencil_chain(image: hl.ImageParam, height: int, width: int) -> hl.Func:
    last = image
    for index in range(8):
        window = total((r + 1) * (s + 1) * last[x + s, y + r] for r in range(5) for s in range(5))
        last = stage(f"S{index}", (x, y), window)
    return last


# Each takes the size of its output.
PIPELINES = {pipeline.__name__: pipeline for pipeline in (bilateral, blur_u8, harris, histeq, stencil_chain)}


def fix_shape(buffer: hl.OutputImageParam, shape: tuple[int, ...]) -> None:
    """Sizes are compiled in, as they are for Loopwright and C."""
    for axis, extent in enumerate(reversed(shape)):
        buffer.dim(axis).set_bounds(0, extent)


def estimates(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    return [(0, extent) for extent in reversed(shape)]


def compile_pipeline(name: str, image: Array, out: Array, scheduler: str, threads: int) -> hl.Callable:
    """The result takes an input and an output like `image` and `out`."""
    [plugin] = Path(hl.__file__).parent.glob(f"lib*/libautoschedule_{scheduler.lower()}.so")
    hl.load_plugin(str(plugin))

    parameter = hl.ImageParam(hl.Buffer(image).type(), image.ndim, "I")
    output = PIPELINES[name](parameter, *out.shape)
    parameter.set_estimates(estimates(image.shape))
    output.set_estimates(estimates(out.shape))
    fix_shape(parameter, image.shape)
    fix_shape(output.output_buffer(), out.shape)

    pipeline, target = hl.Pipeline(output), hl.get_jit_target_from_environment()
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(scheduler, {"parallelism": str(threads)}))
    return pipeline.compile_to_callable([parameter], target)
