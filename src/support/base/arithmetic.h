#pragma once

#include <cstdint>

namespace lw::inline base {

/// Rounds toward minus infinity. `b` is not zero.
constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) {
  return (a / b) - static_cast<std::int64_t>(a % b != 0 && (a < 0) != (b < 0));
}

/// Has the sign of `b`, which is not zero.
constexpr std::int64_t floor_mod(std::int64_t a, std::int64_t b) {
  const std::int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return -floor_div(-a, b); }

constexpr std::int64_t round_up(std::int64_t a, std::int64_t multiple) {
  return ceil_div(a, multiple) * multiple;
}

}  // namespace lw::inline base
