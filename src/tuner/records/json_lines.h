#pragma once

#include <iosfwd>
#include <string_view>
#include <vector>

#include "tuner/records/record.h"

// The export format: a line that names the format and counts the records, then a line for each record.

namespace lw::records {

void write_json_lines(std::ostream& out, const std::vector<Record>& records);

/// Whether the input begins with the first line of an export, of any version.
bool starts_like_export(std::istream& in);

/// Refuses the whole input if any line is bad or missing. Errors start with `origin:line`.
std::vector<Record> read_json_lines(std::istream& in, std::string_view origin);

}  // namespace lw::records
