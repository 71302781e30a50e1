#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "loopwright/precision.h"

namespace lw::records {

/// What tuning has decided for a whole model: either its precision, or where its graph's passes act.
struct NetworkRecord {
  /// A hash of its nodes and its weights. For the passes, only the weights' shapes count.
  std::string model;
  std::string target;
  /// Microseconds since 1970.
  std::int64_t measured_at = 0;
  loopwright::TunedPrecision precision;
  /// The threads, shapes and formats at which the exceptions were timed.
  std::string conditions;
  /// By pass, the nodes that it leaves alone.
  std::map<std::string, std::set<std::string>> exceptions;
};

/// One JSON object on one line.
std::string to_text(const NetworkRecord& record);
/// Refuses any other text.
NetworkRecord read_network_record(std::string_view text);

}  // namespace lw::records
