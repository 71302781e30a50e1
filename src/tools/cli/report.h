#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lw::cli {

using Json = nlohmann::ordered_json;

/// What a verb found, for a program and for a person.
struct Report {
  /// Behind a pointer, so that this header can do without the JSON library.
  std::shared_ptr<Json> json;
  std::string text;
  /// Members that come before those of `json`, whose numbers end at 64 bits: a plain key, and digits.
  std::vector<std::pair<std::string, std::string>> long_integers;
  std::vector<std::string> warnings;
  /// Why the job counts as failed although it has a result to print.
  std::optional<std::string> failure;
  /// Whether line breaks in the failure and the warnings are those of a program's output.
  bool quotes_output = false;

  /// A member of `json`, which is added if need be.
  Json& operator[](const std::string& key) const;
};

/// For `Report::json`.
std::shared_ptr<Json> json_object(Json members);

}  // namespace lw::cli
