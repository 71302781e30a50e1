#pragma once

#include <map>
#include <set>

#include "compiler/ir/traverse.h"
#include "frontend/rewrite/language/size.h"

namespace lw::rise {

/// Makes the index arithmetic of split and join, and cancels the one against the other whatever the sizes
/// are. Its expressions hold a variable in place of each radix until `concrete` replaces them.
class Indices {
 public:
  /// A new variable that runs up to `length`.
  Expr fresh(const Size& length);
  /// Counts the variables made so far, to tell later ones from them.
  [[nodiscard]] size_t mark() const { return variables_.size(); }

  /// `index / radix`, `index % radix`, and `high * radix + low`.
  Expr high(const Expr& index, const Size& radix);
  Expr low(const Expr& index, const Size& radix);
  Expr combine(const Expr& high, const Expr& low, const Size& radix);

  struct Combination {
    Expr high;
    Expr low;
    Size radix;
  };
  [[nodiscard]] std::optional<Combination> as_combination(const Expr& index) const;
  /// Of what `high` or `low` has made.
  [[nodiscard]] std::optional<Size> radix_of(const Expr& digit) const;
  /// Nothing unless it is made by these functions alone, of variables from before `mark`.
  [[nodiscard]] std::optional<Size> length(const Expr& index, size_t mark = SIZE_MAX) const;

  /// Cancels whatever the new values let it.
  Expr substitute(const Expr& root, const Substitution& values);
  /// Holes stay as variables.
  [[nodiscard]] Expr concrete(const Expr& root, const SizeValues& sizes) const;

 private:
  Expr radix_variable(const Size& radix);
  [[nodiscard]] std::optional<Size> as_radix(const Expr& expr) const;

  struct Variable {
    size_t number;
    Size length;
  };
  std::map<Symbol, Variable> variables_;
  std::map<Symbol, Size> radices_;
};

}  // namespace lw::rise
