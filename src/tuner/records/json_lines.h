#pragma once

#include <iosfwd>
#include <string_view>
#include <vector>

#include "tuner/records/network_record.h"
#include "tuner/records/record.h"

// The export format: a line that names the format and counts the records, then a line for each record.

namespace lw::records {

/// All that a database holds.
struct Contents {
  std::vector<Record> records;
  std::vector<NetworkRecord> networks;

  [[nodiscard]] std::int64_t size() const { return std::ssize(records) + std::ssize(networks); }
};

void write_json_lines(std::ostream& out, const Contents& contents);

/// Whether the input begins with the first line of an export, of any version.
bool starts_like_export(std::istream& in);

/// Refuses the whole input if any line is bad or missing. Errors start with `origin:line`.
Contents read_json_lines(std::istream& in, std::string_view origin);

}  // namespace lw::records
