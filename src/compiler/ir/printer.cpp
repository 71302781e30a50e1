#include "compiler/ir/printer.h"

#include <fmt/format.h>

#include <cmath>

#include "compiler/ir/hints.h"
#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

template <typename Items, typename Print>
std::string joined(const Items& items, Print print) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + print(item);
  return text;
}

template <typename Real>
std::string real_text(Real value) {
  if (std::isnan(value)) return "nan";
  const std::string text = fmt::format("{}", value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

class Printer {
 public:
  explicit Printer(bool with_sizes) : with_sizes_(with_sizes) {}

  /// Adds parentheses if the expression binds less tightly than `context`.
  [[nodiscard]] std::string expr(const Expr& e, int context = 0) const {
    switch (e.op()) {
      case Op::Const: return scalar(e.value());
      case Op::Var: return e.name().str();
      case Op::Load:
      case Op::GuardedLoad: return fmt::format("{}[{}]", e.name(), exprs(e.args()));
      case Op::Cast:
        if (e.type() == DType::F64 && is_f32_of_literals(e.arg(0)))
          return fmt::format("f64(f32({}))", exprs(e.args()));
        return fmt::format("{}({})", name_of(e.type()), exprs(e.args()));
      default: break;
    }
    const OpInfo& operation = info(e.op());
    const int binding = operation.precedence;
    if (binding == 0) return fmt::format("{}({})", operation.spelling, exprs(e.args()));
    const bool chains = e.type() != DType::Bool || e.op() >= Op::And;
    const std::string text = operation.arity == 1
                                 ? fmt::format("{}{}", operation.spelling, expr(e.arg(0), binding + 1))
                                 : fmt::format("{} {} {}", expr(e.arg(0), chains ? binding : binding + 1),
                                               operation.spelling, expr(e.arg(1), binding + 1));
    return binding < context ? "(" + text + ")" : text;
  }

  [[nodiscard]] std::string computation(const Computation& computation) const {
    std::string text;
    for (const Tensor& tensor : computation.tensors) {
      if (tensor.role != Role::Input && tensor.role != Role::Constant) continue;
      text += fmt::format("{} {}: {}[{}]{}\n", tensor.role == Role::Input ? "input" : "const", tensor.name,
                          name_of(tensor.type), sizes(tensor.shape), strides(tensor));
    }
    for (const Stage& stage : computation.stages) {
      text += fmt::format("{} = {}\n", left_side(computation, stage), right_side(stage));
    }
    for (const Hint& hint : computation.hints) text += to_text(hint) + "\n";
    return text;
  }

 private:
  [[nodiscard]] std::string size(int64_t value) const { return with_sizes_ ? std::to_string(value) : "_"; }

  [[nodiscard]] std::string sizes(const Shape& values) const {
    return joined(values, [&](int64_t value) { return size(value); });
  }

  [[nodiscard]] std::string scalar(Scalar value) const {
    switch (value.type()) {
      case DType::Bool: return value.integer() != 0 ? "true" : "false";
      case DType::I64: return size(value.integer());
      case DType::U64: return fmt::format("u64({})", static_cast<std::uint64_t>(value.integer()));
      case DType::F32: return real_text(static_cast<float>(value.real()));
      case DType::F16:
      case DType::BF16:
      case DType::F64: return fmt::format("{}({})", name_of(value.type()), real_text(value.real()));
      default: return fmt::format("{}({})", name_of(value.type()), value.integer());
    }
  }

  [[nodiscard]] std::string exprs(const std::vector<Expr>& list) const {
    return joined(list, [&](const Expr& e) { return expr(e); });
  }

  [[nodiscard]] std::string axes(const std::vector<Axis>& list) const {
    return joined(list, [&](const Axis& axis) {
      const bool shows_bound = with_sizes_ && axis.bound;
      return fmt::format("{} < {}", axis.name, shows_bound ? expr(*axis.bound) : size(axis.extent));
    });
  }

  [[nodiscard]] std::string strides(const Tensor& tensor) const {
    if (const std::optional<Unpadded>& place = tensor.unpadded; place && with_sizes_)
      return fmt::format(
          " sizes [{}] strides [{}] from {}{}", exprs(place->sizes), exprs(place->strides),
          expr(place->offset),
          place->shift ? fmt::format(" + {} * {}", place->shift->counts, expr(place->shift->stride)) : "");
    if (!with_sizes_ || tensor.strides == row_major_strides(tensor.shape)) return "";
    return fmt::format(" strides [{}]", sizes(tensor.strides));
  }

  [[nodiscard]] std::string left_side(const Computation& computation, const Stage& stage) const {
    const std::string names = joined(stage.outputs, [&](Symbol name) {
      return (computation.tensor(name).role == Role::Output ? "output " : "") + name.str();
    });
    const Tensor& first = computation.tensor(stage.name());
    const auto type_of = [&](Symbol name) { return std::string(name_of(computation.tensor(name).type)); };
    const std::string type = stage.is_recurrence() ? ": " + joined(stage.outputs, type_of) : "";
    return fmt::format("{}[{}]{}{}", names, axes(stage.axes), type, strides(first));
  }

  [[nodiscard]] std::string right_side(const Stage& stage) const {
    if (!stage.reduction)
      return stage.values.size() == 1 ? expr(stage.values[0]) : "(" + exprs(stage.values) + ")";
    const auto& [over, combiner] = *stage.reduction;
    if (const auto op = combiner.builtin()) {
      std::string_view name = info(*op).spelling;
      if (op == Op::Add) name = "sum";
      if (op == Op::Mul) name = "product";
      return fmt::format("{}({}) {}", name, axes(over), expr(stage.values[0]));
    }
    return fmt::format("reduce({}) ({}) from ({}) with ({}), ({}) => ({})", axes(over), exprs(stage.values),
                       exprs(combiner.initial), fmt::join(combiner.accumulated, ", "),
                       fmt::join(combiner.next, ", "), exprs(combiner.result));
  }

  bool with_sizes_;
};

}  // namespace

bool is_f32_of_literals(const Expr& expr) {
  return expr.type() == DType::F32 && !contains(expr, Op::Var) && !contains(expr, Op::Load);
}

std::string to_text(const Expr& expr) { return Printer(true).expr(expr); }

std::string to_text(const Computation& computation) { return Printer(true).computation(computation); }

std::string family_text(const Computation& computation) { return Printer(false).computation(computation); }

}  // namespace lw::inline ir
