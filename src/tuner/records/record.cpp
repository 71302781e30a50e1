#include "records/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lw {
namespace {

// In the order of Record::Status. Both stored formats use these words.
constexpr std::array<std::string_view, 3> kStatusNames{"accepted", "measured", "failed"};

}  // namespace

std::string_view name_of(Record::Status status) { return kStatusNames.at(static_cast<size_t>(status)); }

std::optional<Record::Status> status_named(std::string_view name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Record::Status>(found - kStatusNames.begin());
}

// 128-bit FNV-1a. Stored keys depend on it, so it can never change.
std::string stable_hash(std::string_view text) {
  constexpr __uint128_t kPrime = (__uint128_t{1} << 88U) | 0x13bU;
  __uint128_t hash = (__uint128_t{0x6c62272e07bb0142} << 64U) | 0x62b821756295c58dU;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * kPrime;
  return fmt::format("{:032x}", hash);
}

std::string_view compiler_version() { return LOOPWRIGHT_COMPILER_VERSION; }

}  // namespace lw
