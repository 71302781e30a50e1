#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/computation.h"
#include "compiler/schedule/sketch.h"

namespace lw::lang {

/// Reads and validates kernel text. `sizes` overrides the values of its `size` declarations.
/// A schedule section is skipped. An error has three lines: `origin:line:column: message`, the line of
/// source, and a caret.
Computation parse_computation(std::string_view text, std::string_view origin = "kernel",
                              const std::map<std::string, int64_t>& sizes = {});

/// By name: constants, or formulas of open sizes.
using GivenSizes = std::map<std::string, Expr>;

struct OpenKernel {
  Computation computation;
  /// What must hold of the open sizes.
  std::vector<Expr> assumptions;
};

/// The same for sizes that may be open. Refuses a kernel that needs to know them, or that cannot be shown to
/// stay within them.
OpenKernel parse_open_kernel(std::string_view text, std::string_view origin, const GivenSizes& sizes);

/// `Computation::arguments()`, whether or not the reads stay in bounds at these sizes.
std::vector<Tensor> parse_arguments(std::string_view text, std::string_view origin, const GivenSizes& sizes);

/// A kernel file: kernel text, and after a line `schedule:` perhaps a schedule or a template for it.
struct KernelSource {
  Computation computation;
  std::optional<Sketch> schedule;
};

/// `separate_schedule`, if it is not empty, takes the place of the file's own. A schedule's numbers may be
/// expressions of the kernel's sizes and of its holes. A schedule without holes is checked here, so that a
/// refusal points at its step.
KernelSource parse_kernel(std::string_view text, std::string_view origin,
                          const std::map<std::string, int64_t>& sizes = {},
                          std::string_view separate_schedule = {},
                          std::string_view schedule_origin = "schedule");

/// Whether kernel text has a line `schedule:`.
bool has_schedule(std::string_view text, std::string_view origin);

/// Steps whose numbers are all literals, as `to_text(Schedule)` prints them.
Schedule parse_schedule(std::string_view text, std::string_view origin = "schedule");

}  // namespace lw::lang
