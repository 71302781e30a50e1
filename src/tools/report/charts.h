#pragma once

#include "tools/report/findings.h"
#include "tools/report/markup.h"

namespace lw::report {

/// Latency against trials, and against time. `curve` is not empty.
Markup curve_charts(const std::vector<CurvePoint>& curve);

/// A kernel without floating-point operations has no place on logarithmic axes.
bool is_on_roofline(const KernelFindings& kernel);
double gflops_of(const KernelFindings& kernel);
/// The most that the machine gives at the kernel's arithmetic intensity, with its data in main memory.
double roof_over(const KernelFindings& kernel, const Roofs& roofs);
Markup roofline_chart(const std::vector<KernelFindings>& kernels, const Roofs& roofs);

Markup prediction_chart(const Predictions& predictions);

}  // namespace lw::report
