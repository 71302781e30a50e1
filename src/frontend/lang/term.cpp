#include "frontend/lang/term.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "compiler/ir/apply.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::lang {
namespace {

template <typename Number>
Number read_number(std::string_view text, DType type) {
  Number value{};
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc()) {
    fail("{:.40} is out of range for {}", text, name_of(type));
  }
  return value;
}

/// Reads straight into the type, since a detour through another would round twice.
Scalar read_literal(std::string_view text, bool is_real, DType type) {
  if (type == DType::F32) return Scalar::from_real(type, read_number<float>(text, type));
  if (is_float(type)) {
    const auto value = read_number<double>(text, type);
    const Scalar scalar = Scalar::from_real(type, value);
    if (std::isinf(scalar.real()) && !std::isinf(value))
      fail("{:.40} is out of range for {}", text, name_of(type));
    return scalar;
  }
  if (type == DType::Bool) fail("{:.40} is a number, but a bool is needed here", text);
  if (is_real)
    fail("{:.40} is not a whole number, but it is used as {}; f32(...) converts", text, name_of(type));
  if (type == DType::U64)
    return Scalar::from_integer(type, static_cast<int64_t>(read_number<std::uint64_t>(text, type)));

  const auto value = read_number<int64_t>(text, type);
  const Scalar scalar = Scalar::from_integer(type, value);
  if (scalar.integer() != value) fail("{} is out of range for {}", value, name_of(type));
  return scalar;
}

bool compares(Op op) { return op == Op::Eq || op == Op::Ne || op == Op::Lt || op == Op::Le; }

Expr build(Op op, const std::vector<Term>& operands, DType type) {
  std::vector<Expr> args;
  args.reserve(operands.size());
  for (const Term& operand : operands) args.push_back(operand.close(type));
  return Expr::make(op, std::move(args));
}

int64_t fold_exactly(Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflows = false;
  switch (op) {
    case Op::Add: overflows = __builtin_add_overflow(a, b, &result); break;
    case Op::Sub: overflows = __builtin_sub_overflow(a, b, &result); break;
    case Op::Mul: overflows = __builtin_mul_overflow(a, b, &result); break;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Div:
    case Op::Mod:
      if (b == 0) fail("the size divides by zero");
      overflows = a == std::numeric_limits<int64_t>::min();
      if (!overflows) result = op == Op::Div ? floor_div(a, b) : floor_mod(a, b);
      break;
    case Op::ShiftLeft:
      overflows = b < 0 || b >= std::numeric_limits<int64_t>::digits ||
                  __builtin_mul_overflow(a, int64_t{1} << b, &result);
      break;
    case Op::ShiftRight: return lw::apply(op, Expr(a).value(), Expr(b).value()).integer();
    default: fail("a size cannot use {}", info(op).spelling);
  }
  if (overflows) fail("the size does not fit in 64 bits");
  return result;
}

}  // namespace

int Term::depth_above(const std::vector<Term>& operands) {
  int depth = 1;
  for (const Term& operand : operands) depth = std::max(depth, operand.depth_ + 1);
  if (depth > kMaxNesting) fail("the expression nests deeper than the limit of {}", kMaxNesting);
  return depth;
}

Term Term::literal(std::string text, bool is_real) {
  Term term;
  term.type_ = is_real ? DType::F32 : DType::I64;
  term.literal_ = std::move(text);
  return term;
}

Term Term::size(const Expr& value) {
  if (const std::optional<int64_t> number = value.as_integer())
    return literal(std::to_string(*number), false);
  Term term;
  term.formula_ = value;
  return term;
}

Term Term::apply(Op op, std::vector<Term> operands) {
  const OpInfo& facts = info(op);
  if (operands.size() != facts.arity) {
    fail("{} takes {} operand{}, not {}", facts.spelling, facts.arity, facts.arity == 1 ? "" : "s",
         operands.size());
  }
  const int depth = depth_above(operands);
  if (op == Op::Select) operands.front() = Term(operands.front().close(DType::Bool));
  const auto values = std::span(operands).subspan(op == Op::Select ? 1 : 0);

  const auto typed = std::ranges::find_if(values, [](const Term& value) { return value.typed_.has_value(); });
  if (typed != values.end()) return Term(build(op, operands, typed->type_), depth);

  const bool needs_float =
      facts.domain == OpInfo::Domain::Float ||
      std::ranges::any_of(values, [](const Term& value) { return is_float(value.type_); });
  const DType type = needs_float ? DType::F32 : DType::I64;
  if (compares(op) || op == Op::CheckIndex || facts.domain == OpInfo::Domain::Bool) {
    return Term(build(op, operands, type), depth);
  }
  Term term;
  term.type_ = type;
  term.op_ = op;
  term.operands_ = std::move(operands);
  term.depth_ = depth;
  return term;
}

Term Term::cast(DType type, const Term& value) {
  const bool names_a_constant =
      !value.literal_.empty() && (is_float(type) || (is_integer(type) && !is_float(value.type_)));
  if (names_a_constant) return Term(value.close(type));
  const Expr operand = value.close();
  const bool keeps_digits = value.is_open() && type == DType::F64 && is_f32_of_literals(operand);
  return Term(keeps_digits ? value.close(type) : Expr::cast(type, operand), depth_above({value}));
}

Term Term::load(Symbol tensor, DType type, const std::vector<Term>& indices) {
  std::vector<Expr> args;
  args.reserve(indices.size());
  for (const Term& index : indices) args.push_back(index.as_index());
  return Term(Expr::load(tensor, type, std::move(args)), depth_above(indices));
}

Expr Term::close(std::optional<DType> wanted) const {
  if (typed_) return *typed_;
  const DType type = wanted.value_or(type_);
  if (formula_) {
    if (!is_float(type) && type != DType::I64 && type != DType::I32)
      fail("a size that stays open may be out of range for {}", name_of(type));
    return Expr::cast(type, *formula_);
  }
  if (op_ == Op::Const) return Expr(read_literal(literal_, is_float(type_), type));
  return build(op_, operands_, type);
}

int64_t Term::nodes() const {
  if (typed_) return typed_->tree_size();
  int64_t nodes = 1;
  for (const Term& operand : operands_) nodes += operand.nodes();
  return nodes;
}

int64_t Term::whole_number() const {
  if (typed_ || is_float(type_)) fail("expected a whole number made of literals and sizes");
  if (formula_) fail("this size cannot stay open");
  if (op_ == Op::Const) return read_number<int64_t>(literal_, DType::I64);
  if (op_ == Op::Neg) return fold_exactly(Op::Sub, 0, operands_.front().whole_number());
  return fold_exactly(op_, operands_.front().whole_number(), operands_.back().whole_number());
}

bool Term::has_formula() const { return formula_ || std::ranges::any_of(operands_, &Term::has_formula); }

Expr Term::as_size() const {
  return has_formula() && !is_float(type_) ? simplify(close(DType::I64)) : Expr(whole_number());
}

Expr Term::as_index() const {
  const Expr value = close(DType::I64);
  return is_integer(value.type()) ? Expr::cast(DType::I64, value) : value;
}

}  // namespace lw::lang
