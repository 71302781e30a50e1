"""Tunes a tensor contraction of CCSD(T) in OpenCL: abcdef = sum over g of gdab * efgc."""

from harness import CaseStudy, parse_options, tune
from reduction import contraction


def ccsd_t(sizes: tuple[int, ...] = (12, 8, 8, 12, 8, 8, 12)) -> CaseStudy:
    return contraction(dict(zip("ABCDEFG", sizes, strict=True)), "GDAB", "EFGC")


if __name__ == "__main__":
    tune(ccsd_t(), parse_options(__doc__))
