#pragma once

#include <cstdint>
#include <vector>

#include "support/space/clues.h"
#include "support/space/progression.h"

namespace lw::space {

/// The values of a parameter that the clues so far leave open.
class Candidates {
 public:
  /// Takes in a clue, with the values of its two expressions.
  void narrow(const Clue& clue, const Value& factor, const Value& other);

  /// About how many steps it takes to list and test them.
  [[nodiscard]] double effort(const Range& range) const;
  /// Their positions, ascending.
  [[nodiscard]] std::vector<Progression> positions(const Range& range) const;

  friend bool operator==(const Candidates&, const Candidates&) = default;

 private:
  void rule_out_all() { high_ = INT64_MIN, low_ = INT64_MAX; }
  [[nodiscard]] bool admits(std::int64_t value) const;
  /// The positions in an interval of the multiples between the bounds.
  [[nodiscard]] Progression multiples_in(const Progression& interval) const;
  [[nodiscard]] bool lists_divisors(const Progression& multiples) const;

  std::int64_t low_ = INT64_MIN;
  std::int64_t high_ = INT64_MAX;
  std::int64_t multiple_of_ = 1;
  /// 0 if any will do.
  std::int64_t divisor_of_ = 0;
};

}  // namespace lw::space
