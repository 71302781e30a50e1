#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/expr.h"

namespace lw::lang {

/// How deep an expression may nest. Each operator of a chain such as `a + b + c` is a level.
inline constexpr int kMaxNesting = 500;

/// An expression as written. One whose values are all literals, such as `0` or `1 / sqrt(2)`, is *open*:
/// it takes its type from where it is used. Errors carry no position.
class Term {
 public:
  /// `depth` is how deep it nests.
  explicit Term(Expr typed, int depth = 0) : type_(typed.type()), typed_(std::move(typed)), depth_(depth) {}
  /// A number's text, with its sign.
  static Term literal(std::string text, bool is_real);
  /// A constant, or a formula of open sizes. Either adapts as a literal does.
  static Term size(const Expr& value);
  static Term apply(Op op, std::vector<Term> operands);
  static Term cast(DType type, const Term& value);
  static Term load(Symbol tensor, DType type, const std::vector<Term>& indices);
  /// The same term, which nests as deep, with another value.
  [[nodiscard]] Term with(Expr value) const { return Term(std::move(value), depth_ + 1); }

  /// An open term takes the type `wanted`; without one it is f32 if it needs a float, and otherwise i64.
  /// Any other term keeps its own type.
  [[nodiscard]] Expr close(std::optional<DType> wanted = std::nullopt) const;
  /// The value of an open term of whole numbers. Refuses overflow, which would wrap in an Expr.
  [[nodiscard]] int64_t whole_number() const;
  /// The same, but it may be a formula of open sizes.
  [[nodiscard]] Expr as_size() const;
  /// As an i64, to which any other type of integers is converted.
  [[nodiscard]] Expr as_index() const;
  /// Whether it is not open, and has this type.
  [[nodiscard]] bool is(DType type) const { return typed_ && type_ == type; }
  [[nodiscard]] bool is_open() const { return !typed_; }
  /// Its nodes when written out in full.
  [[nodiscard]] int64_t nodes() const;

 private:
  Term() = default;
  static int depth_above(const std::vector<Term>& operands);
  [[nodiscard]] bool has_formula() const;

  /// If the term is open, the type that it has where none is wanted.
  DType type_ = DType::I64;
  std::optional<Expr> typed_;
  // An open term is a literal, a formula of open sizes, or an operation.
  Op op_ = Op::Const;
  std::optional<Expr> formula_;
  std::string literal_;
  std::vector<Term> operands_;
  int depth_ = 0;
};

}  // namespace lw::lang
