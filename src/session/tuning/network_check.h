#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

// The decisions that end a tuning run. A kernel that wins alone may lose among its neighbours, which leave
// the caches and the threads in another state.

namespace lw::tuning {

struct Latencies {
  double before_ms = 0;
  double after_ms = 0;

  Latencies& operator+=(const Latencies& other) {
    before_ms += other.before_ms;
    after_ms += other.after_ms;
    return *this;
  }
};

/// Runs a whole model a few times, and returns the milliseconds of each task.
using Turn = std::function<std::vector<double>()>;

inline constexpr int kLeastRounds = 5;

/// Lets the two take turns, for kLeastRounds and then while `has_time`. Each task's quotient is the median
/// of those within a round, which a drift does not sway.
std::vector<Latencies> time_in_pairs(const Turn& before, const Turn& after,
                                     const std::function<bool()>& has_time);

struct TaskComparison {
  /// A change is required if the task was over a cap.
  enum class Change : std::uint8_t { None, Optional, Required };

  Change change = Change::None;
  /// Summed over the models.
  Latencies latencies;
};

/// By the tasks' keys.
using Comparison = std::map<std::string, TaskComparison>;

/// Withdraws the changes that make their own task slower, and then all the rest if the whole is slower twice.
/// `compare` times what has not been withdrawn. Returns the latencies with what is kept.
Latencies keep_what_helps(const std::function<Comparison()>& compare,
                          const std::function<void(const std::string& task)>& withdraw);

}  // namespace lw::tuning
