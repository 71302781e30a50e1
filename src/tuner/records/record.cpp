#include "tuner/records/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lw::records {
namespace {

// In the order of Record::Status. Both stored formats use these words.
constexpr std::array<std::string_view, 4> kStatusNames{"accepted", "measured", "failed", "withdrawn"};

}  // namespace

std::string_view name_of(Record::Status status) { return kStatusNames.at(static_cast<size_t>(status)); }

std::optional<Record::Status> status_named(std::string_view name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Record::Status>(found - kStatusNames.begin());
}

std::string_view compiler_version() { return LOOPWRIGHT_VERSION; }

}  // namespace lw::records
