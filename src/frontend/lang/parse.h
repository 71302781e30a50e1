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

/// The names that kernel text declares with `size`.
std::vector<std::string> size_names(std::string_view text, std::string_view origin = "kernel");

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

/// Steps whose numbers are all literals, as `to_text(Schedule)` prints them.
Schedule parse_schedule(std::string_view text, std::string_view origin = "schedule");

}  // namespace lw::lang
