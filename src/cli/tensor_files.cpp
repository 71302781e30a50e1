#include "tensor_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "arguments.h"
#include "npy.h"

namespace lw::cli {

loopwright::NamedArrays read_inputs(const std::vector<std::string>& assignments,
                                    const std::vector<loopwright::TensorInfo>& declared) {
  loopwright::NamedArrays inputs;
  for (const std::string& assignment : assignments) {
    std::size_t equals = assignment.find('=');
    for (const loopwright::TensorInfo& input : declared) {
      if (assignment.starts_with(input.name + '=')) equals = std::max(equals, input.name.size());
    }
    const std::string name = assignment.substr(0, equals);
    if (inputs.contains(name)) throw UsageError(fmt::format("--input: '{}' is given twice", name));
    inputs.emplace(name, read_npy(assignment.substr(equals + 1)));
  }
  return inputs;
}

std::string output_file_name(std::string_view name, std::size_t position) {
  constexpr std::size_t kLongestStem = 200;  // file systems allow 255 bytes
  std::string stem;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    // A leading '.' would hide the file, and a leading '-' would read as an option.
    const bool plain = std::isalnum(byte) != 0 || c == '_' || (!stem.empty() && (c == '.' || c == '-'));
    stem += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  // No other stem holds a '~'.
  if (stem.empty() || stem.size() > kLongestStem)
    stem = fmt::format("{:.{}}~{}", stem, kLongestStem, position);
  return stem + ".npy";
}

}  // namespace lw::cli
