#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "loopwright/precision.h"

namespace lw::records {

/// What tuning has decided for a whole model.
struct NetworkRecord {
  /// A hash of its nodes and its weights.
  std::string model;
  std::string target;
  /// Microseconds since 1970.
  std::int64_t measured_at = 0;
  loopwright::TunedPrecision precision;
};

/// One JSON object on one line.
std::string to_text(const NetworkRecord& record);
/// Refuses any other text.
NetworkRecord read_network_record(std::string_view text);

}  // namespace lw::records
