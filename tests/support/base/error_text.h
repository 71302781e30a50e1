#pragma once

#include <string>

#include "loopwright/error.h"

namespace lw {

/// The message with which `action` is refused.
template <typename Action>
std::string error_text(const Action& action) {
  try {
    action();
  } catch (const loopwright::Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace lw
