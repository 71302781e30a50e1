#pragma once

#include <string_view>

#include "support/base/error.h"

namespace lw::importer {

/// Runs `action`, and puts `context` in front of the message of any Error that it throws.
template <typename Action>
auto in_context(std::string_view context, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail("{}: {}", context, error.what());
  }
}

}  // namespace lw::importer
