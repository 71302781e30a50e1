#pragma once

#include <vector>

#include "compiler/ir/expr.h"

namespace lw::inline ir {

/// An i64 expression as a constant plus multiples of atoms: variables, or whatever else is not a sum.
/// Equal sums have equal terms in the same order. Like i64 itself, the arithmetic wraps.
struct Linear {
  struct Term {
    Expr atom;
    int64_t scale;
    friend bool operator==(const Term&, const Term&) = default;
  };

  std::vector<Term> terms;
  int64_t constant = 0;

  static Linear of(const Expr& expr);
  [[nodiscard]] Expr expr() const;

  /// Adds `scale * other`.
  Linear& add(const Linear& other, int64_t scale = 1);
  Linear& add_term(const Expr& atom, int64_t scale);
  /// Removes the terms that mention a variable, and returns them.
  Linear take_terms_with(Symbol variable);

  [[nodiscard]] int64_t scale_of(const Expr& atom) const;
  /// The multiple of a variable, or nothing if the variable also occurs inside an atom.
  [[nodiscard]] std::optional<int64_t> slope(Symbol variable) const;
  /// The greatest number that divides every scale, with the sign of the first; 0 without terms.
  [[nodiscard]] int64_t common_scale() const;
  /// The terms divided by `common_scale`, without the constant.
  [[nodiscard]] Linear primitive() const;

  friend bool operator==(const Linear&, const Linear&) = default;
};

/// For an i64 `<` or `<=`: the sum that is at least 0 exactly where it holds, barring overflow.
std::optional<Linear> slack_of(const Expr& comparison);

}  // namespace lw::inline ir
