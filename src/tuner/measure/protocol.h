#pragma once

#include <string>
#include <variant>

#include "compiler/target/target.h"
#include "support/base/worker_process.h"
#include "tuner/measure/measurer.h"

// What a measurer and its worker say to each other. The worker answers each Trial with some Phases and then
// one Measurement. Both sides are built together, so the encoding is free to change.

namespace lw::measure {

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
  /// Those of the next trials, which the worker may compile along with it.
  std::vector<Candidate> upcoming;
  TimeLimits limits;
  /// As in Batch.
  int pairs = 0;
};

/// What the worker is about to do.
struct Phase {
  /// Whose fault a crash or a hang is.
  enum class Blame : std::uint8_t { Task, Candidate, OneOfSeveral };

  /// Completes "while ...".
  std::string activity;
  double allowed_seconds = 0;
  Blame blame = Blame::Task;
};

using WorkerReport = std::variant<Phase, Measurement>;

Message encode(Trial trial);
Message encode(WorkerReport report);
Trial decode_trial(const Message& message);
WorkerReport decode_report(const Message& message);

// What a client and the machines of its cluster say to each other. They have one version of Loopwright.

Message encode(Batch batch);
Message encode(Target hardware);
Batch decode_batch(const Message& message);
Target decode_hardware(const Message& message);

}  // namespace lw::measure
