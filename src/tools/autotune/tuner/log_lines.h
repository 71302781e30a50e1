#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "loopwright/autotune/history.h"

// The lines of a log, each one JSON object. docs/reference/autotune.md describes the format.
namespace loopwright::autotune {

std::string header_line(const Space& space, const std::string& cost_meaning);
/// Withdraws the evaluations before it.
std::string retry_line();
std::string started_line(const Configuration& configuration);
std::string abandoned_line(const Configuration& configuration);
std::string evaluation_line(const Evaluation& evaluation);

struct LogLine {
  enum class Kind : std::uint8_t { NotJson, Header, Retry, Started, Abandoned, Evaluated };

  Kind kind = Kind::NotJson;
  /// Nothing if the line's configuration is outside the space.
  std::optional<Point> point;
  std::optional<Evaluation> evaluation;
  /// Of a header: a parameter whose range has no value in common with the space's.
  std::optional<std::string> disjoint_parameter;
  /// Of a header.
  std::string cost_meaning;
  /// Whether it is an evaluation with a cost, be it outside the space.
  bool has_cost = false;
};

bool is_header(std::string_view line);
/// Throws Error for JSON that is no line of a log, and for the header of another version or other parameters.
LogLine read_log_line(std::string_view line, const Space& space);

}  // namespace loopwright::autotune
