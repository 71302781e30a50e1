#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace lw::inline base {

/// 128-bit FNV-1a, as 32 hexadecimal digits. Stored keys depend on it, so it can never change.
inline std::string stable_hash(std::string_view text) {
  constexpr __uint128_t kPrime = (__uint128_t{1} << 88U) | 0x13bU;
  __uint128_t hash = (__uint128_t{0x6c62272e07bb0142} << 64U) | 0x62b821756295c58dU;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * kPrime;
  return fmt::format("{:032x}", hash);
}

}  // namespace lw::inline base
