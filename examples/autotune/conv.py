"""Tunes a 5 by 5 image filter in OpenCL."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from case_study_spaces import conv_space
from harness import CaseStudy, parse_options, source_of, tune


def conv(height: int = 772, width: int = 1028, taps: int = 5) -> CaseStudy:
    random = np.random.default_rng(0)
    image = random.standard_normal((height, width), dtype=np.float32)
    weights = random.standard_normal((taps, taps), dtype=np.float32)
    expected = np.einsum("yxij,ij->yx", sliding_window_view(image, (taps, taps)), weights, order="C")
    return CaseStudy(
        parameters=conv_space(height, width, taps),
        source=source_of("conv.cl", HEIGHT=height, WIDTH=width, TAPS=taps),
        kernel_name="conv",
        arguments=[image, weights, np.zeros_like(expected)],
        expected=expected,
        tolerance=1e-3,
        global_size=[lambda WG_X, WI_X: WG_X * WI_X, lambda WG_Y, WI_Y: WG_Y * WI_Y],
        local_size=[lambda WI_X: WI_X, lambda WI_Y: WI_Y],
    )


if __name__ == "__main__":
    tune(conv(), parse_options(__doc__))
