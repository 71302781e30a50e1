#pragma once

#include <span>
#include <vector>

#include "support/space/candidates.h"
#include "support/space/expression/formula.h"
#include "support/space/groups.h"

namespace lw::space {

/// Decides which values one parameter of a group may take, after those of the levels above.
/// `values` has a place for each level of the group.
class Sieve {
 public:
  Sieve(const std::vector<Parameter>& parameters, const Group& group, size_t level);

  /// The levels down to this one whose values matter further down.
  [[nodiscard]] const std::vector<size_t>& remembered() const { return remembered_; }
  /// Whether every condition that ends here is a bound, so that all values between two that pass do too.
  [[nodiscard]] bool has_only_bounds() const { return has_only_bounds_; }

  [[nodiscard]] Candidates candidates(std::span<const Value> values) const;
  /// Comes before `passes`, whenever the values of the levels above have changed.
  void enter(std::span<const Value> values);
  /// Whether every condition that ends at this level holds.
  [[nodiscard]] bool passes(std::span<const Value> values);

  /// Notes which clue, if any, leaves no candidate in `range`.
  void blame_clues(std::span<const Value> values, const Range& range);
  /// After nothing has passed: the condition that refused what the others had left.
  [[nodiscard]] const Condition& culprit() const;

 private:
  struct Test {
    const Condition* condition;
    std::optional<Formula> formula;
    /// For a predicate: its arguments, and the level of each.
    std::vector<Value> arguments;
    std::vector<size_t> levels;
    bool has_refused = false;

    [[nodiscard]] bool holds(std::span<const Value> values) const;
  };
  struct Hint {
    const Condition* condition;
    Clue clue;
    Formula factor;
    Formula other;
    bool has_refused = false;

    void narrow(Candidates& open, std::span<const Value> values) const;
  };

  size_t level_;
  std::vector<size_t> remembered_;
  bool has_only_bounds_;
  std::vector<Test> tests_;
  std::vector<Hint> hints_;
};

}  // namespace lw::space
