#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/target/target.h"
#include "tuner/measure/measurer.h"

namespace lw::dataset {

/// Where a task occurs.
struct Use {
  std::string network;
  /// A dimension with a range has the size 0.
  std::map<std::string, int64_t> dims;
  int64_t calls = 0;
  /// The whole network's.
  int64_t weight_bytes = 0;

  friend bool operator==(const Use&, const Use&) = default;
};

struct ListedTask {
  std::string name;
  /// Kernel texts, under canonical names.
  std::vector<std::string> variants;
  double flops = 0;
  std::vector<Use> uses;

  [[nodiscard]] std::string key() const;
};

struct TimedProgram {
  measure::Candidate candidate;
  /// Over the reference, timed in turns with it: once, and then in any later passes. Empty if it failed.
  std::vector<double> speedups;
  std::string failure;

  /// What a model should predict. A first timing is left out if there are others, since luck in it chose
  /// them.
  [[nodiscard]] double speedup() const;
};

/// The programs of one task, measured on one kind of machine.
struct Survey {
  std::string task;
  Target target;
  std::string compiler;
  bool cold_weights = false;
  /// The default schedule, and the median of its times.
  measure::Candidate reference;
  double reference_seconds = 0;
  std::vector<TimedProgram> programs;
  /// So many of the programs, at the start, are sketches' suggested points. The rest are samples.
  int64_t suggested = 0;
  std::uint64_t seed = 0;
  /// Seconds since 1970.
  int64_t measured_at = 0;

  /// The kind of machine, with its threads.
  [[nodiscard]] std::string hardware() const { return target.hardware(); }
};

struct Dataset {
  /// By their keys.
  std::map<std::string, ListedTask> tasks;
  std::vector<Survey> surveys;

  /// Returns whether the task is new; if not, it only adds its uses.
  bool add(ListedTask task);
};

}  // namespace lw::dataset
