#include "tools/report/charts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>

#include "tools/report/numbers.h"
#include "tools/report/plot.h"

namespace lw::report {
namespace {

constexpr size_t kMostNumbered = 9;
/// In percent of the axes: a number nearer than this to another would cover it.
constexpr Point kNumberRoom{4, 5};

Markup curve_chart(const std::vector<CurvePoint>& curve, const Scale& x,
                   const std::function<double(const CurvePoint&)>& x_of) {
  const auto [best, worst] = std::ranges::minmax(curve, {}, &CurvePoint::latency_ms);
  const bool in_microseconds = worst.latency_ms < 1;
  const double unit = in_microseconds ? 1e3 : 1;
  const double margin = std::max(0.05 * (worst.latency_ms - best.latency_ms), 0.01 * worst.latency_ms);
  Plot plot(x, Scale::linear(in_microseconds ? "Latency (µs)" : "Latency (ms)",
                             unit * (best.latency_ms - margin), unit * (worst.latency_ms + margin)));

  std::vector<Point> steps;
  for (const CurvePoint& point : curve) {
    if (!steps.empty()) steps.push_back({x_of(point), steps.back().y});
    steps.push_back({x_of(point), unit * point.latency_ms});
  }
  const Point untuned{x.high, steps.front().y};
  plot.line(std::array{steps.front(), untuned}, "guide");
  plot.label(untuned, {-4, -8}, "note end", "untuned: " + time_text(curve.front().latency_ms));
  plot.line(steps, "curve");
  plot.dot(steps.back(), 4, "tuned solid", time_text(curve.back().latency_ms));
  return plot.figure("The model's latency against " + x.title);
}

Point roofline_point(const KernelFindings& kernel) {
  return {kernel.flops / kernel.bytes, gflops_of(kernel)};
}

/// The slowest kernels that have room for a number.
std::vector<bool> choose_numbered(const std::vector<KernelFindings>& kernels, const Scale& x,
                                  const Scale& y) {
  std::vector<bool> numbered(kernels.size());
  std::vector<Point> taken;
  for (size_t i = 0; i < std::min(kernels.size(), kMostNumbered); ++i) {
    if (!is_on_roofline(kernels[i])) continue;
    const Point at{x.percent(roofline_point(kernels[i]).x), y.percent(roofline_point(kernels[i]).y)};
    numbered[i] = std::ranges::none_of(taken, [&](const Point& other) {
      return std::abs(other.x - at.x) < kNumberRoom.x && std::abs(other.y - at.y) < kNumberRoom.y;
    });
    if (numbered[i]) taken.push_back(at);
  }
  return numbered;
}

}  // namespace

Markup curve_charts(const std::vector<CurvePoint>& curve) {
  const auto trials = [](const CurvePoint& point) { return static_cast<double>(point.trials); };
  const bool in_minutes = curve.back().seconds > 300;
  const auto time = [&](const CurvePoint& point) { return point.seconds / (in_minutes ? 60 : 1); };
  const Scale time_scale = Scale::linear(in_minutes ? "Tuning time (min)" : "Tuning time (s)", 0,
                                         std::max(0.1, time(curve.back())));
  return markup(R"(<div class="pair">{}{}</div>)",
                curve_chart(curve, Scale::linear("Trials", 0, trials(curve.back()), 1), trials),
                curve_chart(curve, time_scale, time));
}

bool is_on_roofline(const KernelFindings& kernel) {
  return kernel.flops > 0 && kernel.bytes > 0 && kernel.latency_ms > 0;
}

double gflops_of(const KernelFindings& kernel) {
  return 1e-6 * kernel.flops * kernel.calls / kernel.latency_ms;
}

double roof_over(const KernelFindings& kernel, const Roofs& roofs) {
  return std::min(roofs.gflops, roofs.gigabytes_per_second * kernel.flops / kernel.bytes);
}

Markup roofline_chart(const std::vector<KernelFindings>& kernels, const Roofs& roofs) {
  const Point ridge{roofs.gflops / roofs.gigabytes_per_second, roofs.gflops};
  Point low{ridge.x / 8, ridge.y};
  Point high{ridge.x * 8, ridge.y};
  for (const KernelFindings& kernel : kernels | std::views::filter(is_on_roofline)) {
    const Point at = roofline_point(kernel);
    low = {std::min(low.x, at.x), std::min(low.y, at.y)};
    high = {std::max(high.x, at.x), std::max(high.y, at.y)};
  }
  const Scale x = Scale::logarithmic("Arithmetic intensity (FLOP per byte)", low.x, high.x);
  const Point foot{x.low, x.low * roofs.gigabytes_per_second};
  const Scale y = Scale::logarithmic("Speed (GFLOP/s)", std::min(low.y, foot.y), high.y);

  Plot plot(x, y);
  plot.line(std::array{foot, ridge, Point{x.high, ridge.y}}, "roof");
  const std::vector<bool> numbered = choose_numbered(kernels, x, y);
  // Numbered dots go on top, and small ones on top of the other large ones.
  for (const bool with_number : {false, true}) {
    for (size_t i = 0; i < kernels.size(); ++i) {
      const KernelFindings& kernel = kernels[i];
      if (!is_on_roofline(kernel) || numbered[i] != with_number) continue;
      const Point at = roofline_point(kernel);
      const double radius = 3 + 8 * std::sqrt(kernel.latency_ms / kernels.front().latency_ms);
      const std::string style = kernel.kind == ScheduleKind::Tuned ? "tuned" : "untuned";
      plot.dot(at, with_number ? std::max(radius, 8.0) : radius, with_number ? style + " solid" : style,
               fmt::format("{}. {}\n{} GFLOP/s at {} FLOP per byte", i + 1, kernel.name, number_text(at.y),
                           number_text(at.x)));
      if (with_number) plot.label(at, {0, 4}, "number", std::to_string(i + 1));
    }
  }
  plot.label({x.high, ridge.y}, {-4, -8}, "note end", number_text(roofs.gflops) + " GFLOP/s");
  plot.label(foot, {10, 12}, "note start", number_text(roofs.gigabytes_per_second) + " GB/s");
  return plot.figure("Each kernel's speed against its arithmetic intensity, under the machine's two roofs");
}

Markup prediction_chart(const Predictions& predictions) {
  const double highest = std::ranges::max(predictions.trials, {}, &PredictedTrial::predicted).predicted;
  Plot plot(Scale::linear("Measured speed (share of the kernel's best)", 0, 1),
            Scale::linear("Predicted speed", 0, std::max(1.0, highest)));
  plot.line(std::array{Point{0, 0}, Point{1, 1}}, "guide");
  for (const PredictedTrial& trial : predictions.trials) {
    plot.dot({trial.measured, trial.predicted}, 2.5, "trial",
             fmt::format("Kernel {}: measured {:.2f}, predicted {:.2f}", trial.kernel + 1, trial.measured,
                         trial.predicted));
  }
  return plot.figure("The predicted speed of each trial against its measured speed");
}

}  // namespace lw::report
