#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loopwright/precision.h"
#include "session/tuning/roofs.h"

// All that a report says, as plain data: `gather` fills it in, and `page` draws it.

namespace lw::report {

enum class ScheduleKind : std::uint8_t {
  Default,
  Tuned,
  /// The user's own, without holes.
  Fixed,
  /// The first legal point of the user's template.
  Template,
};

struct KernelFindings {
  std::string name;
  /// The model's nodes that its calls cover.
  std::vector<std::string> nodes;
  int calls = 1;
  /// The sum over those calls.
  double latency_ms = 0;
  /// Of one call.
  double flops = 0;
  double bytes = 0;

  std::int64_t trials = 0;
  /// Of the schedule in use over the default one.
  double gain = 1;
  ScheduleKind kind = ScheduleKind::Default;
  std::string computation;
  std::string schedule;
};

struct CurvePoint {
  std::int64_t trials = 0;
  double seconds = 0;
  double latency_ms = 0;
};

using tuning::Roofs;

/// Both speeds are shares of the best measured one of the kernel.
struct PredictedTrial {
  /// Into `Findings::kernels`.
  std::size_t kernel = 0;
  double measured = 0;
  double predicted = 0;
};

struct Predictions {
  std::vector<PredictedTrial> trials;
  int folds = 0;
  double rmse = 0;
  double r_squared = 0;
  double pairwise_accuracy = 0;
};

struct Findings {
  std::string model;
  std::string target;
  int threads = 1;
  std::string version;
  /// Whether the database has trials of these tasks on another target or with another number of threads.
  bool tuned_elsewhere = false;

  double latency_ms = 0;
  /// The slowest comes first.
  std::vector<KernelFindings> kernels;
  std::int64_t failed_trials = 0;
  /// Before the first trial, after each one that changed the latency, and after the last. Empty without
  /// trials.
  std::vector<CurvePoint> curve;
  Roofs roofs;
  /// Nothing if the trials are too few to learn from.
  std::optional<Predictions> predictions;
  /// Nothing without a tolerance that the model was tuned for.
  std::optional<loopwright::TunedPrecision> precision;

  [[nodiscard]] std::int64_t trials() const { return curve.empty() ? 0 : curve.back().trials; }

  /// Of the model over its default schedules.
  [[nodiscard]] double gain() const {
    double before = 0;
    double now = 0;
    for (const KernelFindings& kernel : kernels) {
      before += kernel.latency_ms * kernel.gain;
      now += kernel.latency_ms;
    }
    return now > 0 ? before / now : 1;
  }
};

}  // namespace lw::report
