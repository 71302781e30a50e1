#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lw::cli {

/// Escapes control characters, so that a name from a model can neither break a line nor steer a terminal.
std::string printable(std::string_view text);

/// The same, but an error in kernel or schedule text keeps its source line and its caret on their own lines.
std::string printable_error(std::string_view message);

/// The same for a message that quotes a program's output: further lines are kept, and indented.
std::string printable_lines(std::string_view message);

/// Aligns the rows, of which the first is the heading: the first column to the left, the others to the right.
std::string table(std::vector<std::vector<std::string>> rows);

/// About three digits and the unit: "52.1 ms", "0.00412 ms".
std::string milliseconds_text(double ms);

}  // namespace lw::cli
