#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "compiler/ir/expr.h"

namespace lw::rise {

/// A symbolic length: a polynomial with rational coefficients, whose powers may be negative. Equal sizes
/// have one form, so `m / 32 * 32` is `m`, and `m / 32` is never `32`, whatever `m` turns out to be.
class Size {
 public:
  Size(int64_t value = 0);
  static Size named(Symbol name);

  friend Size operator+(Size a, const Size& b);
  friend Size operator-(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  /// Refuses to divide by 0 or by a sum.
  friend Size operator/(const Size& a, const Size& b);
  friend auto operator<=>(const Size&, const Size&) = default;

  [[nodiscard]] std::set<Symbol> names() const;
  [[nodiscard]] bool shares_name_with(const Size& other) const;
  [[nodiscard]] bool is_constant() const { return names().empty(); }
  /// Whether it is neither 0 nor a sum, and so can divide.
  [[nodiscard]] bool is_product() const { return terms_.size() == 1; }
  [[nodiscard]] std::optional<int64_t> as_integer() const;
  [[nodiscard]] std::optional<Symbol> as_name() const;
  /// With those of its names replaced that have values.
  [[nodiscard]] Size with(const std::map<Symbol, Size>& values) const;

  /// An expression of its names, which is exact wherever the size is whole.
  [[nodiscard]] Expr expr() const;
  /// The same, for the least whole number that is no less.
  [[nodiscard]] Expr ceiling() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] size_t hash() const;

 private:
  /// In lowest terms, with a positive denominator.
  struct Ratio {
    int64_t numerator = 0;
    int64_t denominator = 1;
    friend auto operator<=>(const Ratio&, const Ratio&) = default;
  };
  using Powers = std::map<Symbol, int>;

  void add(const Powers& powers, Ratio coefficient);
  /// What it must be multiplied by to have no fraction.
  [[nodiscard]] Size denominator() const;

  /// No coefficient and no power is 0.
  std::map<Powers, Ratio> terms_;
};

using SizeValues = std::map<Symbol, Size>;

inline size_t mixed(size_t hash, size_t more) { return (hash ^ more ^ (hash >> 29U)) * 0x9E3779B97F4A7C15U; }

}  // namespace lw::rise
