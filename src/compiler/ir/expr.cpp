#include "compiler/ir/expr.h"

#include <algorithm>
#include <array>

#include "compiler/ir/apply.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"
#include "support/base/interrupt.h"

namespace lw::inline ir {
namespace {

using enum OpInfo::Domain;

constexpr auto kOperations = std::to_array<OpInfo>({
    {Op::CheckIndex, "checked", 2, Integer, 0},
    {Op::Neg, "-", 1, Number, 6},
    {Op::Abs, "abs", 1, Number, 0},
    {Op::Not, "!", 1, Bool, 6},
    {Op::Floor, "floor", 1, Float, 0},
    {Op::Ceil, "ceil", 1, Float, 0},
    {Op::Round, "round", 1, Float, 0},
    {Op::Sqrt, "sqrt", 1, Float, 0},
    {Op::Exp, "exp", 1, Float, 0},
    {Op::Log, "log", 1, Float, 0},
    {Op::Tanh, "tanh", 1, Float, 0},
    {Op::Erf, "erf", 1, Float, 0},
    {Op::Sin, "sin", 1, Float, 0},
    {Op::Cos, "cos", 1, Float, 0},
    {Op::Atan, "atan", 1, Float, 0},
    {Op::Log1p, "log1p", 1, Float, 0},
    {Op::Expm1, "expm1", 1, Float, 0},
    {Op::Atan2, "atan2", 2, Float, 0},
    {Op::Pow, "pow", 2, Float, 0},
    {Op::Fmod, "fmod", 2, Float, 0},
    {Op::Add, "+", 2, Number, 4},
    {Op::Sub, "-", 2, Number, 4},
    {Op::Mul, "*", 2, Number, 5},
    {Op::Div, "/", 2, Number, 5},
    {Op::Mod, "%", 2, Integer, 5},
    {Op::Fma, "fma", 3, Float, 0},
    {Op::Min, "min", 2, Any, 0},
    {Op::Max, "max", 2, Any, 0},
    {Op::BitAnd, "bit_and", 2, Integer, 0},
    {Op::BitOr, "bit_or", 2, Integer, 0},
    {Op::BitXor, "bit_xor", 2, Integer, 0},
    {Op::ShiftLeft, "shift_left", 2, Integer, 0},
    {Op::ShiftRight, "shift_right", 2, Integer, 0},
    {Op::Eq, "==", 2, Any, 3},
    {Op::Ne, "!=", 2, Any, 3},
    {Op::Lt, "<", 2, Number, 3},
    {Op::Le, "<=", 2, Number, 3},
    {Op::And, "&&", 2, Bool, 2},
    {Op::Or, "||", 2, Bool, 1},
    {Op::Select, "select", 3, Any, 0},
    {Op::Size, "open_size", 4, Integer, 0},
});

void require_domain(const OpInfo& operation, DType type) {
  const auto require = [&](bool holds, std::string_view wanted) {
    if (!holds) fail("{} needs {}, not {}", operation.spelling, wanted, name_of(type));
  };
  switch (operation.domain) {
    case Number: return require(type != DType::Bool, "numbers");
    case Float: return require(is_float(type), "floats");
    case Integer: return require(is_integer(type), "integers");
    case Bool: return require(type == DType::Bool, "bools");
    case Any: return;
  }
}

size_t mix(size_t seed, size_t value) { return (seed ^ value ^ (seed >> 29)) * 0x9e3779b97f4a7c15; }

}  // namespace

std::span<const OpInfo> operations() { return std::span(kOperations).first(kOperations.size() - 1); }

const OpInfo& info(Op op) {
  invariant(op == Op::CheckIndex || op > Op::Cast, "this node is not an operation");
  return kOperations.at(op == Op::CheckIndex ? 0 : static_cast<size_t>(op) - static_cast<size_t>(Op::Cast));
}

Expr::Expr(Node node) {
  // Every part of the compiler builds expressions all the time, so this one check serves them all.
  stop_if_interrupted();
  size_t hash =
      mix((static_cast<size_t>(node.op) << 8) | static_cast<size_t>(node.type), node.value.integer());
  if (!node.name.empty()) hash = mix(hash, std::hash<std::string>()(node.name.str()));
  for (const Expr& arg : node.args) {
    hash = mix(hash, arg.hash());
    node.tree_size = std::min(node.tree_size + arg.tree_size(), kMaxElements);
  }
  node.hash = hash;
  node_ = std::make_shared<const Node>(std::move(node));
}

Expr::Expr(Scalar value) : Expr(Node{.op = Op::Const, .type = value.type(), .value = value}) {}

Expr Expr::var(Symbol name, DType type) { return Expr(Node{.op = Op::Var, .type = type, .name = name}); }

Expr Expr::load(Symbol tensor, DType type, std::vector<Expr> indices, Op op) {
  for (const Expr& index : indices) {
    if (index.type() != DType::I64)
      fail("an index of {} is {}, not i64; convert it with i64(...)", tensor, name_of(index.type()));
  }
  return Expr(Node{.op = op, .type = type, .name = tensor, .args = std::move(indices)});
}

Expr Expr::cast(DType type, const Expr& value) {
  if (value.type() == type) return value;
  if (value.op() == Op::Const) return Expr(value.value().cast(type));
  return Expr(Node{.op = Op::Cast, .type = type, .args = {value}});
}

Expr Expr::make(Op op, std::vector<Expr> args) {
  const OpInfo& operation = info(op);
  if (args.size() != operation.arity) {
    fail("{} takes {} operand{}, not {}", operation.spelling, operation.arity,
         operation.arity == 1 ? "" : "s", args.size());
  }
  const DType type = args.back().type();
  if (op == Op::Select && args[0].type() != DType::Bool) {
    fail("the condition of select is {}, not bool", name_of(args[0].type()));
  }
  for (const Expr& operand : std::span(args).subspan(op == Op::Select ? 1 : 0)) {
    if (operand.type() != type)
      fail("the operands of {} are {} and {}; cast one of them", operation.spelling, name_of(operand.type()),
           name_of(type));
  }
  require_domain(operation, type);
  if (op == Op::CheckIndex &&
      (type != DType::I64 || (args[1].as_integer().value_or(0) < 1 && !contains(args[1], Op::Size)))) {
    fail("checked takes an i64 index and an extent that is a positive size, as in checked(I[i] + 1, N)");
  }
  // A negative literal has one form, so that text and expression correspond.
  if (op == Op::Neg && args[0].op() == Op::Const) return Expr(apply(op, args[0].value()));
  const bool compares = op >= Op::Eq && op <= Op::Le;
  return Expr(Node{.op = op, .type = compares ? DType::Bool : type, .args = std::move(args)});
}

std::optional<int64_t> Expr::as_integer() const {
  if (op() != Op::Const || is_float(type())) return std::nullopt;
  return value().integer();
}

Expr Expr::with(std::vector<Expr> args) const {
  if (std::ranges::equal(args, node_->args, {}, &Expr::id, &Expr::id)) return *this;
  return Expr(Node{.op = op(), .type = type(), .name = name(), .args = std::move(args)});
}

bool operator==(const Expr& a, const Expr& b) {
  return a.id() == b.id() || (a.hash() == b.hash() && a.op() == b.op() && a.type() == b.type() &&
                              a.name() == b.name() && a.value() == b.value() && a.args() == b.args());
}

Expr operator-(const Expr& a) { return Expr::make(Op::Neg, {a}); }
Expr operator!(const Expr& a) { return Expr::make(Op::Not, {a}); }
Expr operator+(const Expr& a, const Expr& b) { return Expr::make(Op::Add, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return Expr::make(Op::Sub, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return Expr::make(Op::Mul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return Expr::make(Op::Div, {a, b}); }
Expr operator%(const Expr& a, const Expr& b) { return Expr::make(Op::Mod, {a, b}); }
Expr operator<(const Expr& a, const Expr& b) { return Expr::make(Op::Lt, {a, b}); }
Expr operator<=(const Expr& a, const Expr& b) { return Expr::make(Op::Le, {a, b}); }
Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
Expr operator&&(const Expr& a, const Expr& b) { return Expr::make(Op::And, {a, b}); }
Expr operator||(const Expr& a, const Expr& b) { return Expr::make(Op::Or, {a, b}); }
Expr equal(const Expr& a, const Expr& b) { return Expr::make(Op::Eq, {a, b}); }
Expr minimum(const Expr& a, const Expr& b) { return Expr::make(Op::Min, {a, b}); }
Expr maximum(const Expr& a, const Expr& b) { return Expr::make(Op::Max, {a, b}); }

Expr select(const Expr& condition, const Expr& then, const Expr& otherwise) {
  return Expr::make(Op::Select, {condition, then, otherwise});
}

std::string describe_stray_index(int64_t index, int64_t extent) {
  if (extent == kAnyLength)
    return fmt::format("a range that comes from data is out of order: it ends {} before it starts", -index);
  return fmt::format("the index {} is out of range for a dimension of {}", index, extent);
}

Expr check_index(const Expr& index, const Expr& extent) {
  return Expr::make(Op::CheckIndex, {index, extent});
}

}  // namespace lw::inline ir
