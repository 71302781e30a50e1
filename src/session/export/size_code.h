#pragma once

#include <string>
#include "session/model/model.h"

namespace lw::exporter {

/// The C that a library needs for its open sizes. Its caller gives one size for each declared range.
struct SizeCode {
  size_t count = 0;
  /// The rows of the header's table of ranges.
  std::string ranges;
  /// The typical sizes, each with a comma after it.
  std::string typical;
  /// Statements that fill in `slot` from `sizes`, and return false if the plan does not serve those.
  std::string to_slots;
  /// Statements that set the open sizes in the shapes of `inputs` and `outputs` from `slot`.
  std::string to_shapes;
};

SizeCode size_code(const model::Model& model, const Options& options, const model::ModelPlan& plan);

/// Nothing in it can end the string, start a trigraph or depend on an encoding.
std::string c_string(std::string_view text);

}  // namespace lw::exporter
