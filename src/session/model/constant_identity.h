#pragma once

#include <fmt/format.h>

#include <string>

#include "support/base/weight_store.h"

namespace lw::model {

/// Text that is equal for equal constants, read from `offset` bytes on, as long as the array lives.
inline std::string identity_of(const Array& array, size_t offset) {
  // Constants that the graph folds, such as a batch norm's scales, are made anew for each shape. They are
  // small, so they can be told by their contents; weights are told by their address.

  const std::string mark = array.bytes() <= kMostSmallWeightBytes
                               ? std::string(array.data<char>(), array.bytes())
                               : fmt::to_string(array.data());
  return fmt::format(" {} of {} {}", offset, array.bytes(), mark);
}

}  // namespace lw::model
