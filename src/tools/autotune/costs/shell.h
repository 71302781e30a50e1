#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "loopwright/autotune/cost.h"

namespace loopwright::autotune {

struct ShellResult {
  /// As waitpid gives it; nothing if the time ran out.
  std::optional<int> status;
  std::chrono::nanoseconds wall_time{};
  /// The end of standard output and error together.
  std::string output;
};

/// Runs `command` in /bin/sh. Nothing in its process group outlives the call, or this process.
ShellResult run_shell(const std::string& command, const std::vector<std::string>& variables, Seconds timeout,
                      const InterruptCheck& check_interrupt);

}  // namespace loopwright::autotune
