#pragma once

#include <limits>
#include <vector>

#include "compiler/ir/linear.h"

namespace lw::inline ir {

/// The integers from `lo` to `hi`, both included; by default, every i64.
struct Interval {
  int64_t lo = std::numeric_limits<int64_t>::min();
  int64_t hi = std::numeric_limits<int64_t>::max();

  /// Whether the values are so far from overflow that they behave like true integers.
  [[nodiscard]] bool is_bounded() const { return lo > -kLimit && hi < kLimit; }
  [[nodiscard]] bool is_point() const { return lo == hi; }

  friend bool operator==(const Interval&, const Interval&) = default;

  static constexpr int64_t kLimit = int64_t{1} << 60;
};

/// Two bounds on one value. If they are disjoint the value never occurs, and the first serves as well as any.
Interval intersection(Interval a, Interval b);

/// What is known about indices at one place: the ranges of variables, and of sums such as `6 * i + j`.
class Ranges {
 public:
  /// Declares a variable, forgetting what was known about any earlier one of that name.
  void set(Symbol variable, Interval values);

  /// Learns that a condition has the given value, and says whether it could use any part of that.
  bool assume(const Expr& condition, bool value = true);

  /// Whether the assumptions were seen to contradict each other, so that the place is never reached.
  [[nodiscard]] bool is_unreachable() const { return unreachable_; }
  /// The same, but slower and surer, since it holds each fact against all the others.
  [[nodiscard]] bool has_contradiction() const;

  /// Holds every value of an i64 expression.
  [[nodiscard]] Interval of(const Expr& expr) const;
  [[nodiscard]] Interval of(const Linear& sum) const;
  /// The same, but slower and tighter, since it combines facts: `k < d` and `i + d < 9` bound `i + k`.
  [[nodiscard]] Interval by_combining(const Expr& expr) const;

 private:
  struct Fact {
    /// A primitive sum.
    Linear form;
    Interval values;
  };

  bool limit_element(const Expr& comparison, bool value);
  bool assume_not_negative(const Linear& sum);
  [[nodiscard]] Interval by_elimination(const Linear& sum, int depth, int& tries_left) const;
  [[nodiscard]] Interval of_atom(const Expr& atom) const;
  [[nodiscard]] Interval of_operation(const Expr& atom) const;

  std::vector<Fact> facts_;
  bool unreachable_ = false;
};

}  // namespace lw::inline ir
