#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace loopwright {

/// For each search for one sketch.
struct SearchLimits {
  std::int64_t nodes = 1'000'000;
  double seconds = 10;
  /// Of the e-graph, by its own estimate.
  std::int64_t bytes = std::int64_t{1} << 30;
};

struct EGraphSize {
  double seconds = 0;
  std::int64_t nodes = 0;
  std::int64_t classes = 0;
};

/// How a search for one sketch went.
struct SearchRecord {
  std::string sketch;
  /// "found", "saturated", "node limit", "time limit" or "memory limit"; for a strategy, "found" or "failed".
  std::string stop;
  /// Unless it was found: the innermost part of the sketch that never matched.
  std::string unmatched;
  /// Unless it was found: why not, and what to try.
  std::string advice;
  /// At the start, and after each iteration.
  std::vector<EGraphSize> growth;
  /// How often each rule found something new.
  std::map<std::string, std::int64_t> rewrites;
  double seconds = 0;
};

}  // namespace loopwright
