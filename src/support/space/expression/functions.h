#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "support/space/expression/object.h"

namespace lw::space {

/// One of the Python functions that an expression may call.
struct Function {
  std::string_view name;
  /// How many arguments it takes.
  std::size_t fewest;
  std::size_t most;
  Object (*call)(std::span<const Object> arguments, Heap& heap);
};

/// Null if there is none.
const Function* find_function(std::string_view name);
/// For a message.
std::string function_names();

}  // namespace lw::space
