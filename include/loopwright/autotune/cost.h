#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "loopwright/autotune/space.h"

namespace loopwright::autotune {

using Seconds = std::chrono::duration<double>;

/// One number for each objective. Lower is better, and a later objective only breaks ties.
using Cost = std::vector<double>;

/// Why a configuration has no cost.
enum class Failure : std::uint8_t { Compile, Run, Timeout, WrongResult };

/// What a cost function found. A plain number converts to one.
struct Outcome {
  Outcome(double single) : cost{single} {}
  Outcome(Cost several) : cost(std::move(several)) {}
  Outcome(Failure why, std::string details) : failure(why), message(std::move(details)) {}

  [[nodiscard]] bool valid() const { return !failure; }

  Cost cost;
  std::optional<Failure> failure;
  std::string message;
};

/// A configuration that cannot run is an Outcome with a failure. An exception ends the tuning.
using CostFunction = std::function<Outcome(const Configuration&)>;

/// Called many times a second while a cost function waits, on the thread that waits. To give up, as after
/// Ctrl-C, it throws: whatever was running is killed, and the exception goes to the caller.
using InterruptCheck = std::function<void()>;

/// Any program. The commands go to the shell as they are, with each parameter as an environment variable.
struct Program {
  std::string compile_command;
  std::string run_command;
  /// Where the run writes its cost, a number for each objective. Without one, the cost is the run's
  /// wall time in nanoseconds. The file is removed before each evaluation, so one that holds anything
  /// but a cost is refused.
  std::filesystem::path cost_file;
  /// For each command. One that takes longer is killed, with all that it started.
  Seconds timeout = std::chrono::minutes(10);
  InterruptCheck check_interrupt;
};

LOOPWRIGHT_API CostFunction program_cost(Program program);

}  // namespace loopwright::autotune
