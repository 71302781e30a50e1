#pragma once

#include "compiler/ir/computation.h"
#include "compiler/lower/program.h"
#include "compiler/schedule/step.h"
#include "compiler/target/target.h"

namespace lw::lower {

struct LowerOptions {
  /// Checks the offset of every access at run time, local buffers included. For tests: it is slow.
  bool check_bounds = false;
  /// Sees the program after each of `pass_names()`.
  std::function<void(std::string_view pass, const Program& program)> after_pass;
};

/// The passes of lowering, in order.
std::vector<std::string_view> pass_names();

/// Replays the schedule, refusing an illegal one with Error, and makes buffers, vectors and tiles explicit.
Program lower(const Computation& computation, const Schedule& schedule, const Target& target,
              const LowerOptions& options = {});

}  // namespace lw::lower
