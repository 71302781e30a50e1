"""Tunes a matrix product in OpenCL: out[i, j] = sum over k of a[i, k] * b[k, j]."""

from harness import CaseStudy, parse_options, tune
from reduction import contraction


def gemm(i: int = 64, j: int = 256, k: int = 256) -> CaseStudy:
    return contraction({"I": i, "J": j, "K": k}, "IK", "KJ")


if __name__ == "__main__":
    tune(gemm(), parse_options(__doc__))
