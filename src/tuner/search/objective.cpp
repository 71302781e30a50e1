#include "tuner/search/objective.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/base/error.h"

namespace lw::search {
namespace {

using loopwright::Objective;
using loopwright::ObjectiveFunction;

/// Central, so that both sides of a tie in a maximum have a slope.
double numerical_slope(const ObjectiveFunction& function, std::vector<double> latencies_ms, size_t network) {
  constexpr double kRelativeStep = 1e-3;
  const double latency = latencies_ms[network];
  const double step = kRelativeStep * latency;
  const auto value_at = [&](double moved) {
    latencies_ms[network] = moved;
    const double value = function(latencies_ms);
    if (!std::isfinite(value)) {
      fail("the objective must be finite, but is {} for latencies of {:.4g} ms", value,
           fmt::join(latencies_ms, ", "));
    }
    return value;
  };
  const double above = value_at(latency + step);
  return (above - value_at(latency - step)) / (2 * step);
}

double slope(const loopwright::TuneOptions& options, const std::vector<double>& latencies_ms,
             size_t network) {
  if (const auto* function = std::get_if<ObjectiveFunction>(&options.objective)) {
    return numerical_slope(*function, latencies_ms, network);
  }
  // The geometric mean of speed-ups falls as the sum of the latencies' logarithms rises, whatever they are
  // over.
  return std::get<Objective>(options.objective) == Objective::Speedup ? 1 / latencies_ms[network] : 1;
}

}  // namespace

void check_objective(const loopwright::TuneOptions& options, std::size_t networks) {
  const std::vector<double>& required = options.required_ms;
  if (!required.empty() && required.size() != networks) {
    fail("give one required latency for each model, in their order: {} needed, {} given", networks,
         required.size());
  }
  for (const double latency : required) {
    if (!std::isfinite(latency) || latency < 0) fail("cannot require a latency of {} ms", latency);
  }
  if (options.patience && *options.patience < 1) {
    fail("the patience must be at least 1 trial, not {}", *options.patience);
  }
  if (const auto* function = std::get_if<ObjectiveFunction>(&options.objective);
      function != nullptr && !*function) {
    fail("the objective is an empty function");
  }
}

std::vector<double> objective_slopes(const loopwright::TuneOptions& options,
                                     std::vector<double> latencies_ms) {
  std::vector<double> floors = options.required_ms;
  floors.resize(latencies_ms.size());
  for (size_t network = 0; network < floors.size(); ++network) {
    latencies_ms[network] = std::max(latencies_ms[network], floors[network]);
  }
  std::vector<double> slopes(floors.size());
  for (size_t network = 0; network < floors.size(); ++network) {
    if (latencies_ms[network] > floors[network]) slopes[network] = slope(options, latencies_ms, network);
  }
  const auto [least, most] = std::ranges::minmax(slopes);
  if (least < 0 && most <= 0) {
    fail("the objective falls as the latencies rise, but tuning minimises it: negate it");
  }
  for (double& each : slopes) each = std::max(each, 0.0);
  return slopes;
}

}  // namespace lw::search
