#pragma once

#include <chrono>
#include <cstddef>
#include <vector>

#include "loopwright/autotune/cost.h"

namespace loopwright::autotune {

struct Evaluation {
  Configuration configuration;
  Outcome outcome;
  /// The tuning time when it ended, that of the runs resumed from included.
  Seconds elapsed{};
  std::chrono::system_clock::time_point timestamp;
};

/// All that a tuning run has found.
struct History {
  Space space;
  /// No configuration occurs twice.
  std::vector<Evaluation> evaluations;
  /// The indices of the evaluations that beat all before them.
  std::vector<std::size_t> improvements;
  std::size_t valid_evaluations = 0;
  Seconds elapsed{};

  /// Null while nothing is valid.
  [[nodiscard]] const Evaluation* best() const {
    return improvements.empty() ? nullptr : &evaluations[improvements.back()];
  }
};

}  // namespace loopwright::autotune
