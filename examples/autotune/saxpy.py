"""Tunes SAXPY in OpenCL, in the three steps of pyATF's introduction."""

import numpy as np

from harness import parse_options, report, source_of
from loopwright.autotune import TP, Interval, Tuner
from loopwright.autotune.abort_conditions import Evaluations
from loopwright.autotune.cost_functions import opencl
from loopwright.autotune.result_check import absolute_difference
from loopwright.autotune.search_techniques import AUCBandit

options = parse_options(__doc__)
N = 2**16

# 1. The space: the work per thread and the local size, which depends on it.
WPT = TP("WPT", Interval(1, N), lambda WPT: N % WPT == 0)
LS = TP("LS", Interval(1, N), lambda WPT, LS: (N / WPT) % LS == 0)

# 2. The cost: the kernel's time, if its result is right.
a = np.float32(1.5)
x, y = np.random.default_rng(0).random((2, N), dtype=np.float32)
cost = (
    opencl.CostFunction(opencl.Kernel(source_of("saxpy.cl"), "saxpy"))
    .platform_id(options.platform)
    .device_id(options.device)
    .kernel_args(np.int32(N), a, x, y)
    .global_size(lambda WPT: N / WPT)
    .local_size(lambda LS: LS)
    .warmups(1)
    .evaluations(5)
    .check_result(3, a * x + y, absolute_difference(1e-5))
    .abort_on_invalid_results(True)
    .silent(False)
)

# 3. The search.
tuner = Tuner().tuning_parameters(WPT, LS).search_technique(AUCBandit()).seed(options.seed)
configuration, min_cost, data = tuner.tune(cost, Evaluations(options.evaluations))
report(data)
