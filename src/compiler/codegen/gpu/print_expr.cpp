#include "compiler/codegen/gpu/print_expr.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/codegen/gpu/dialect.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::codegen {
namespace {

/// C text that needs no further parentheses.
struct Code {
  std::string text;
  /// Whether an i64 is held as an int.
  bool is_narrow = false;
};

std::string literal(Scalar value) {
  const DType type = value.type();
  if (!is_float(type)) {
    const int64_t number = value.integer();
    if (fits_int({number, number})) return fmt::format("({})({})", value_type(type), number);
    return fmt::format("({}){:#x}ul", value_type(type), static_cast<std::uint64_t>(number));
  }
  const auto single = static_cast<float>(value.real());
  if (!std::isfinite(value.real()))
    return fmt::format("({})FROM_BITS({:#x}u)", value_type(type), std::bit_cast<std::uint32_t>(single));
  std::string digits = type == DType::F64 ? fmt::to_string(value.real()) : fmt::to_string(single);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (type != DType::F64) digits += 'f';
  return digits.front() == '-' ? "(" + digits + ")" : digits;
}

/// For a type that is computed in a wider one: the nearest value, or the one that it wraps to.
std::string rounded(DType type, const std::string& text) {
  return is_packed(type) ? fmt::format("from_{0}(to_{0}({1}))", name_of(type), text) : text;
}

std::string infix(const std::string& a, std::string_view sign, const std::string& b) {
  return fmt::format("({} {} {})", a, sign, b);
}

std::string converted(const std::string& value, DType from, DType to) {
  if (to == DType::Bool) return infix(value, "!=", "0");
  const std::string_view type = value_type(to);
  if (!is_float(from) || is_float(to)) return rounded(to, fmt::format("({}){}", type, value));
  const std::string most = literal(Scalar::highest(to));
  if (!is_signed_integer(to))
    return fmt::format("({})unsigned_from_{}({}, {})", type, value_type(from), value, most);
  return fmt::format("({})signed_from_{}({}, {}, {})", type, value_type(from), value,
                     literal(Scalar::lowest(to)), most);
}

std::string on_floats(Op op, DType type, const std::string& a, const std::string& b) {
  switch (op) {
    case Op::Neg: return fmt::format("(-{})", a);
    case Op::Abs: return fmt::format("fabs({})", a);
    case Op::Round: return fmt::format("rint({})", a);
    case Op::Min:
    case Op::Max: return fmt::format("{}_{}({}, {})", info(op).spelling, value_type(type), a, b);
    case Op::Mul: return fmt::format("MULTIPLY_{}({}, {})", value_type(type), a, b);
    case Op::Atan2:
    case Op::Pow:
    case Op::Fmod: return fmt::format("{}({}, {})", info(op).spelling, a, b);
    default:
      return info(op).arity == 1 ? fmt::format("{}({})", info(op).spelling, a)
                                 : infix(a, info(op).spelling, b);
  }
}

/// In 64 bits, for the caller to cut down. Signed arithmetic is done unsigned, where it wraps.
std::string on_integers(Op op, bool is_signed, const std::string& a, const std::string& b) {
  const auto call = [&](std::string_view name) { return fmt::format("{}({}, {})", name, a, b); };
  const auto wrapping = [&](std::string_view sign) { return infix("(u64)" + a, sign, "(u64)" + b); };
  switch (op) {
    case Op::Neg: return infix("0", "-", "(u64)" + a);
    case Op::Abs: return is_signed ? fmt::format("magnitude({})", a) : a;
    case Op::Div: return call(is_signed ? "floor_div" : "unsigned_div");
    case Op::Mod: return call(is_signed ? "floor_mod" : "unsigned_mod");
    case Op::Min: return call(is_signed ? "min_i64" : "min_u64");
    case Op::Max: return call(is_signed ? "max_i64" : "max_u64");
    case Op::BitAnd: return wrapping("&");
    case Op::BitOr: return wrapping("|");
    case Op::BitXor: return wrapping("^");
    case Op::ShiftLeft: return call("shift_left");
    case Op::ShiftRight: return call(is_signed ? "shift_signed" : "shift_right");
    default: return wrapping(info(op).spelling);
  }
}

class ExprPrinter {
 public:
  ExprPrinter(const Ranges& ranges, CNames& names) : ranges_(ranges), names_(names) {}

  Code print(const Expr& expr) {
    const bool is_small = expr.type() == DType::I64 && fits_int(ranges_.of(expr));
    if (expr.op() == Op::Var) return {names_.variable(expr.name()), is_small};
    if (expr.op() == Op::Const && !is_small) return {literal(expr.value())};
    if (expr.op() == Op::Const) {
      const int64_t number = expr.value().integer();
      return {number < 0 ? fmt::format("({})", number) : fmt::to_string(number), true};
    }
    std::vector<Code> args;
    args.reserve(expr.args().size());
    for (const Expr& arg : expr.args()) args.push_back(print(arg));
    if (!is_small) return {in_full(expr, args)};
    const std::optional<std::string> narrow = in_ints(expr, args);
    return {narrow ? *narrow : "(int)" + in_full(expr, args), true};
  }

 private:
  /// Nothing unless the operands are ints too.
  [[nodiscard]] std::optional<std::string> in_ints(const Expr& expr, const std::vector<Code>& args) const {
    if (!std::ranges::all_of(args, &Code::is_narrow) || expr.is_load()) return std::nullopt;
    const Op op = expr.op();
    const std::string& a = args.front().text;
    const std::string& b = args.back().text;
    if (op == Op::Neg) return fmt::format("(-{})", a);
    if (op == Op::Add || op == Op::Sub || op == Op::Mul) return infix(a, info(op).spelling, b);
    if (op == Op::Min || op == Op::Max) return fmt::format("{}_int({}, {})", info(op).spelling, a, b);
    if ((op != Op::Div && op != Op::Mod) || ranges_.of(expr.arg(0)).lo < 0 || ranges_.of(expr.arg(1)).lo < 1)
      return std::nullopt;
    return "(int)" + infix("(u32)" + a, info(op).spelling, b);
  }

  std::string in_full(const Expr& expr, const std::vector<Code>& args) {
    const Op op = expr.op();
    const DType type = expr.type();
    const std::string& a = args.front().text;
    const std::string& b = args.back().text;
    if (expr.is_load()) {
      const std::string element = fmt::format("{}[{}]", names_.buffer(expr.name()), a);
      if (type == DType::Bool) return infix(element, "!=", "0");
      return is_packed(type) ? fmt::format("from_{}({})", name_of(type), element) : element;
    }
    switch (op) {
      case Op::Size: internal_error("a GPU has no open sizes");
      case Op::CheckIndex: return fmt::format("check_index({}, {}, fault)", a, b);
      case Op::Cast: return converted(a, expr.arg(0).type(), type);
      case Op::Select: return fmt::format("({} ? {} : {})", a, args[1].text, b);
      case Op::Fma: return rounded(type, fmt::format("fma({}, {}, {})", a, args[1].text, b));
      case Op::Not: return fmt::format("(!{})", a);
      // Both sides are evaluated, which only a check can tell.
      case Op::And: return infix(a, contains(expr.arg(1), Op::CheckIndex) ? "&" : "&&", b);
      case Op::Or: return infix(a, contains(expr.arg(1), Op::CheckIndex) ? "|" : "||", b);
      case Op::Eq:
      case Op::Ne:
      case Op::Lt:
      case Op::Le: return infix(a, info(op).spelling, b);
      default: break;
    }
    if (is_float(type)) return rounded(type, on_floats(op, type, a, b));
    return rounded(type,
                   fmt::format("({}){}", value_type(type), on_integers(op, is_signed_integer(type), a, b)));
  }

  const Ranges& ranges_;
  CNames& names_;
};

}  // namespace

const std::string& CNames::coin(std::map<Symbol, std::string>& known, std::string_view prefix, Symbol name) {
  const auto [entry, is_new] = known.try_emplace(name, prefix);
  if (!is_new) return entry->second;
  std::string& text = entry->second;
  for (const char letter : name.str()) {
    const bool is_plain = (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
                          (letter >= 'A' && letter <= 'Z');
    if (is_plain || text.back() != '_') text += is_plain ? letter : '_';
  }
  while (!taken_.insert(text).second) text += 'x';
  return text;
}

// The least int is left out, since C has no literal for it.
bool fits_int(Interval values) { return values.lo > INT32_MIN && values.hi <= INT32_MAX; }

std::string print_expr(const Expr& expr, const Ranges& ranges, CNames& names) {
  return ExprPrinter(ranges, names).print(expr).text;
}

}  // namespace lw::codegen
