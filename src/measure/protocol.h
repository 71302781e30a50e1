#pragma once

#include <string>
#include <variant>

#include "base/worker_process.h"
#include "measure/measurer.h"

// What a measurer and its worker say to each other. The worker answers each Trial with some Phases and then
// one Measurement. Both sides are built together, so the encoding is free to change.

namespace lw {

/// When a candidate counts as hung.
struct TimeLimits {
  double compile_seconds = 30;
  /// On top of a multiple of the incumbent's time.
  double run_seconds = 2;
};

struct Trial {
  Problem problem;
  Candidate incumbent;
  Candidate candidate;
  TimeLimits limits;
};

/// What the worker is about to do.
struct Phase {
  /// Completes "while ...".
  std::string activity;
  double allowed_seconds = 0;
  /// Whether a crash or a hang in this phase is the candidate's fault.
  bool blames_candidate = false;
};

using WorkerReport = std::variant<Phase, Measurement>;

Message encode(Trial trial);
Message encode(WorkerReport report);
Trial decode_trial(const Message& message);
WorkerReport decode_report(const Message& message);

}  // namespace lw
