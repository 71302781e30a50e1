#pragma once

#include <cstdint>

// docs/reference/autotune.md states these.

namespace lw::space {

constexpr std::int64_t kMaxParameters = 4096;
constexpr std::int64_t kMaxIntervalValues = std::int64_t{1} << 62;
constexpr std::int64_t kMaxListedValues = std::int64_t{1} << 22;

// For one group of interdependent parameters.
constexpr std::int64_t kMaxTests = std::int64_t{1} << 30;
constexpr std::int64_t kMaxBranches = std::int64_t{1} << 23;

}  // namespace lw::space
