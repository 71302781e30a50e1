#include "frontend/ops/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <unordered_map>

#include "compiler/ir/contraction.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"

namespace lw::ops {
namespace {

/// Far above a variant's error in values of about 1, and above that error's square.
constexpr double kClearOfZero = 1e-2;
constexpr double kLeastEpsilon = 0.9e-6;

bool is_at_least(const Expr& expr, double least) {
  return expr.op() == Op::Const && expr.value().real() >= least;
}

class SignFinder {
 public:
  explicit SignFinder(const Signs& signs) : signs_(signs) {}

  Sign of(const Expr& expr) {
    if (const auto known = found_.find(expr); known != found_.end()) return known->second;
    return found_.emplace(expr, work_out(expr)).first->second;
  }

 private:
  Sign work_out(const Expr& expr) {
    const auto weaker = [&](size_t a, size_t b) { return std::min(of(expr.arg(a)), of(expr.arg(b))); };
    switch (expr.op()) {
      case Op::Const:
        if (is_at_least(expr, kClearOfZero)) return Sign::Positive;
        return is_at_least(expr, 0) ? Sign::NonNegative : Sign::Unknown;
      case Op::Load: return signs_.contains(expr.name()) ? signs_.at(expr.name()) : Sign::Unknown;
      case Op::Size:
      case Op::Exp: return Sign::Positive;
      case Op::Cast: return of(expr.arg(0));
      case Op::Abs: return std::max(of(expr.arg(0)), Sign::NonNegative);
      case Op::Sqrt: return of(expr.arg(0)) == Sign::Positive ? Sign::Positive : Sign::NonNegative;
      case Op::Pow: return of(expr.arg(0)) == Sign::Positive ? Sign::Positive : Sign::Unknown;
      case Op::Add: return of_sum(expr.arg(0), expr.arg(1));
      case Op::Mul:
        return expr.arg(0) == expr.arg(1) ? std::max(of(expr.arg(0)), Sign::Squares) : weaker(0, 1);
      case Op::Div:
      case Op::Min: return weaker(0, 1);
      case Op::Max: return std::max({of(expr.arg(0)), of(expr.arg(1)), of_sum(expr.arg(0), expr.arg(1))});
      case Op::Select: return weaker(1, 2);
      default: return Sign::Unknown;
    }
  }

  Sign of_sum(const Expr& a, const Expr& b) {
    const auto [weaker, stronger] = std::minmax({of(a), of(b)});
    if (weaker == Sign::Unknown) return weaker;
    const bool has_epsilon = is_at_least(a, kLeastEpsilon) || is_at_least(b, kLeastEpsilon);
    return stronger == Sign::Positive || (stronger == Sign::Squares && has_epsilon) ? Sign::Positive : weaker;
  }

  const Signs& signs_;
  std::unordered_map<Expr, Sign> found_;
};

/// Whether a select compares something with a constant, at which its two sides meet, as in a leaky ReLU.
bool is_continuous(const Expr& choice) {
  const Expr& test = choice.arg(0);
  if (test.op() != Op::Lt && test.op() != Op::Le) return false;
  const size_t side = test.arg(0).op() == Op::Const ? 0 : 1;
  const std::vector<Expr> loads = loads_in(choice);
  const auto at_threshold = [&](const Expr& value) {
    const Expr fixed =
        rewrite(value, [&](const Expr& expr) { return expr == test.arg(1 - side) ? test.arg(side) : expr; });
    // Any other load, such as a slope, stands for a value of its own, and of no special kind.
    return simplify(rewrite(fixed, [&](const Expr& expr) {
      if (!expr.is_load() || !is_float(expr.type())) return expr;
      const auto position = static_cast<double>(std::ranges::find(loads, expr) - loads.begin());
      return constant(expr.type(), std::sqrt(std::numbers::pi + position));
    }));
  };
  const Expr then = at_threshold(choice.arg(1));
  const Expr otherwise = at_threshold(choice.arg(2));
  return test.arg(side).op() == Op::Const && then.op() == Op::Const && otherwise.op() == Op::Const &&
         then.value().real() == otherwise.value().real();
}

/// Whether a comparison asks only for NaN or an infinity, which a variant's guard leaves where they are.
bool tests_for_non_finite(const Expr& test) {
  return test.arg(0) == test.arg(1) || std::ranges::any_of(test.args(), [](const Expr& side) {
           return side.op() == Op::Const && std::isinf(side.value().real());
         });
}

class SensitivityFinder {
 public:
  SensitivityFinder(const Signs& signs, std::set<Symbol>& sensitive) : signs_(signs), sensitive_(sensitive) {}

  /// `decides` says whether an error in `expr` itself could decide something.
  void search(const Expr& expr, bool decides) {
    decides = decides && is_float(expr.type());
    if (!seen_.emplace(expr.id(), decides).second) return;
    if (expr.is_load() && decides) sensitive_.insert(expr.name());
    if (expr.op() == Op::Select && !decides && is_smooth_select(expr)) return;
    for (size_t position = 0; position < expr.args().size(); ++position)
      search(expr.arg(position), decides || magnifies(expr, position));
  }

 private:
  /// Whether it is part of a smooth function's formula. If so, what needs searching has been searched.
  bool is_smooth_select(const Expr& choice) {
    const Expr& test = choice.arg(0);
    // This mends a formula at one point, as softplus does where `1 + exp(x)` rounds to 1.
    if (test.op() == Op::Eq && signs_.of(test.arg(0)) == Sign::Positive && choice.arg(1).op() != Op::Const &&
        loads_in(choice) == loads_in(test.arg(0))) {
      search(test.arg(0), false);
      return true;
    }
    if (!is_continuous(choice)) return false;
    for (const Expr& part : {test.arg(0), test.arg(1), choice.arg(1), choice.arg(2)}) search(part, false);
    return true;
  }

  bool magnifies(const Expr& expr, size_t position) {
    switch (expr.op()) {
      case Op::Floor:
      case Op::Ceil:
      case Op::Round:
      case Op::Mod:
      case Op::Fmod: return true;
      case Op::Cast: return !is_float(expr.type());
      case Op::Eq:
      case Op::Ne:
      case Op::Lt:
      case Op::Le: return !tests_for_non_finite(expr);
      case Op::Sqrt: return signs_.of(expr.arg(0)) < Sign::Squares;
      case Op::Log:
      case Op::Pow: return signs_.of(expr.arg(0)) < Sign::Positive;
      case Op::Div: return position == 1 && signs_.of(expr.arg(1)) < Sign::Positive;
      default: return false;
    }
  }

  SignFinder signs_;
  std::set<Symbol>& sensitive_;
  std::set<std::pair<const void*, bool>> seen_;
};

}  // namespace

Signs with_stage_signs(const Computation& computation, Signs inputs) {
  for (const Stage& stage : computation.stages) {
    if (stage.outputs.size() == 1 && (!stage.reduction || stage.reduction->combiner.builtin())) {
      const Sign sign = SignFinder(inputs).of(stage.values.front());
      inputs[stage.name()] = sign;
    }
  }
  return inputs;
}

std::set<Symbol> sensitive_tensors(const Computation& computation, const Signs& signs,
                                   std::set<Symbol> sensitive, Weights weights) {
  // An interpolation is a contraction too, which finds its cells through a third load.
  const auto rounds_anyway = [&](const Stage& stage) {
    return weights == Weights::Trained && is_bilinear(stage) && stage.loads().size() == 2;
  };
  SensitivityFinder finder(signs, sensitive);
  for (const Stage& stage : std::views::reverse(computation.stages)) {
    // A combiner of the user's own may compare its values, as an argmax does.
    const bool decides =
        (stage.reduction && !stage.reduction->combiner.builtin()) ||
        (std::ranges::any_of(stage.outputs, [&](Symbol name) { return sensitive.contains(name); }) &&
         !rounds_anyway(stage));
    for (const Expr& value : stage.values) finder.search(value, decides);
  }
  return sensitive;
}

}  // namespace lw::ops
