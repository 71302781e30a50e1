#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <string>
#include "compiler/ir/scalar.h"
#include "support/base/symbol.h"

namespace lw::inline ir {

/// The rules of arithmetic, which the interpreter, the simplifier and generated code all keep:
/// - Operands have one type; nothing converts implicitly. Indices are i64.
/// - Integers wrap. Div and Mod on integers floor, and give 0 for a divisor of 0.
/// - Floats follow IEEE 754. Min and Max give NaN if either side is NaN, and either zero for -0 and 0.
///   Round ties to even.
/// - A cast from float to integer truncates and saturates, with 0 for NaN; a cast to bool is `!= 0`.
/// - A shift by a negative count, or by the width or more, leaves only the sign's extension.
/// - Select evaluates only the side it takes. And and Or evaluate both.
enum class Op : std::uint8_t {
  Const,
  Var,
  Load,
  /// Only in lowered code: a load that would stray if the Select around it did not hold it back.
  GuardedLoad,
  /// (index, extent): the index, which comes from data; the run fails if it is outside [0, extent).
  CheckIndex,
  Cast,
  Neg,
  Abs,
  Not,
  Floor,
  Ceil,
  Round,
  Sqrt,
  Exp,
  Log,
  Tanh,
  Erf,
  Sin,
  Cos,
  Atan,
  Log1p,
  Expm1,
  Atan2,
  Pow,
  /// The remainder of floats, with the sign of the dividend.
  Fmod,
  Add,
  Sub,
  Mul,
  Div,
  Mod,
  /// `a * b + c`, rounded once.
  Fma,
  Min,
  Max,
  BitAnd,
  BitOr,
  BitXor,
  ShiftLeft,
  ShiftRight,
  Eq,
  Ne,
  Lt,
  Le,
  And,
  Or,
  Select,
  /// (slot, least, most, typical): a size that each run is given; see compiler/ir/open_sizes.h. Kernel text
  /// cannot spell it.
  Size,
};

/// Whether an operation on floats takes many instructions, or a call.
inline bool is_math_function(Op op) { return op >= Op::Sqrt && op <= Op::Fmod; }

/// How an operation is written, and what it accepts.
struct OpInfo {
  enum class Domain : std::uint8_t { Any, Number, Float, Integer, Bool };

  Op op;
  /// An operator's sign, or a function's name.
  std::string_view spelling;
  size_t arity;
  Domain domain;
  /// Higher binds tighter; 0 for what is written as a call.
  int precedence;
};

/// Every operation from CheckIndex on, except Size, and Cast, which is written as a call of the type's name.
std::span<const OpInfo> operations();
const OpInfo& info(Op op);

/// An immutable, typed expression. Copies share nodes, so an expression is a DAG.
class Expr {
 public:
  /// An index constant.
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Expr(Integer index) : Expr(Scalar::from_integer(DType::I64, static_cast<int64_t>(index))) {}
  explicit Expr(Scalar value);

  static Expr var(Symbol name, DType type = DType::I64);
  static Expr load(Symbol tensor, DType type, std::vector<Expr> indices, Op op = Op::Load);
  static Expr cast(DType type, const Expr& value);
  /// Any of `operations()`. Refuses operands of the wrong number or type.
  static Expr make(Op op, std::vector<Expr> args);

  [[nodiscard]] Op op() const { return node_->op; }
  [[nodiscard]] DType type() const { return node_->type; }
  /// Operands, or a load's indices.
  [[nodiscard]] const std::vector<Expr>& args() const { return node_->args; }
  [[nodiscard]] const Expr& arg(size_t position) const { return node_->args[position]; }
  /// A variable's name, or the tensor that a load reads.
  [[nodiscard]] Symbol name() const { return node_->name; }
  /// A constant's value.
  [[nodiscard]] Scalar value() const { return node_->value; }
  [[nodiscard]] bool is_load() const { return op() == Op::Load || op() == Op::GuardedLoad; }
  /// The value of an integer or bool constant.
  [[nodiscard]] std::optional<int64_t> as_integer() const;

  /// This node over other operands of the same types; itself if they are the same nodes.
  [[nodiscard]] Expr with(std::vector<Expr> args) const;

  /// Depends on the structure alone.
  [[nodiscard]] size_t hash() const { return node_->hash; }
  /// The nodes that it would have without sharing, which is what printing costs. Saturates at 2^40.
  [[nodiscard]] int64_t tree_size() const { return node_->tree_size; }
  /// The node's identity, for memo tables.
  [[nodiscard]] const void* id() const { return node_.get(); }

  /// Compares structure; `equal` builds a comparison.
  friend bool operator==(const Expr& a, const Expr& b);

 private:
  struct Node {
    Op op;
    DType type;
    Symbol name;
    Scalar value;
    std::vector<Expr> args;
    size_t hash = 0;
    int64_t tree_size = 1;
  };
  explicit Expr(Node node);

  std::shared_ptr<const Node> node_;
};

/// `value`, converted to `type`.
inline Expr constant(DType type, double value) { return Expr(Scalar::from_real(type, value)); }
inline Expr boolean(bool value) { return Expr(Scalar::from_integer(DType::Bool, value ? 1 : 0)); }

Expr operator-(const Expr& a);
Expr operator!(const Expr& a);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr equal(const Expr& a, const Expr& b);
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);
Expr select(const Expr& condition, const Expr& then, const Expr& otherwise);
/// The extent with which the length of a range from data is checked. No dimension is so long.
inline constexpr int64_t kAnyLength = kMaxElements + 1;
/// What a run that fails such a check says.
std::string describe_stray_index(int64_t index, int64_t extent);
/// `extent` is a constant or an open size.
Expr check_index(const Expr& index, const Expr& extent);

}  // namespace lw::inline ir

template <>
struct std::hash<lw::Expr> {
  std::size_t operator()(const lw::Expr& expr) const noexcept { return expr.hash(); }
};
