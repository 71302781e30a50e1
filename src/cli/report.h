#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace lw::cli {

using Json = nlohmann::ordered_json;

/// What a verb found, for a program and for a person.
struct Report {
  Json json;
  std::string text;
  std::vector<std::string> warnings;
  /// Why the job counts as failed although it has a result to print.
  std::optional<std::string> failure;
};

}  // namespace lw::cli
