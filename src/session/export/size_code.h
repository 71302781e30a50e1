#pragma once

#include <string>
#include "session/model/declared_plans.h"

namespace lw::exporter {

/// The C that a library needs for its open sizes. Its caller gives one size for each declared range.
struct SizeCode {
  size_t count = 0;
  /// The rows of the header's table of ranges.
  std::string ranges;
  /// The typical sizes, each with a comma after it.
  std::string typical;
  /// For each plan N, the function `describe_N`. It fills in `slot` and the tensors' shapes from `sizes`, or
  /// returns false if the plan does not serve those.
  std::string functions;
  /// The highest rank of any tensor.
  size_t most_dimensions = 1;
};

/// `tensor_type` is the name of the header's struct.
SizeCode size_code(const model::Model& model, const Options& options,
                   std::span<const model::DeclaredPlan> plans, std::string_view tensor_type);

/// Nothing in it can end the string, start a trigraph or depend on an encoding.
std::string c_string(std::string_view text);

}  // namespace lw::exporter
