#include "tuner/cost/motion.h"

#include <algorithm>
#include <cmath>

namespace lw::cost {
namespace {

/// The step and reach of an index that comes from data: farther than any tensor goes.
constexpr auto kAnywhere = static_cast<double>(kMaxElements);

double bounded(double value) { return std::clamp(value, -kAnywhere, kAnywhere); }

void add(Motion& sum, const Motion& part, double scale) {
  sum.origin = bounded(sum.origin + (part.origin * scale));
  for (size_t depth = 0; depth < sum.loops.size(); ++depth) {
    Motion::Along& total = sum.loops[depth];
    const Motion::Along& along = part.loops[depth];
    total.moves = total.moves || along.moves;
    total.step = bounded(total.step + (along.step * scale));
    total.reach = bounded(total.reach + (along.reach * std::abs(scale)));
  }
}

/// A minimum or a maximum mostly follows the side that moves more.
Motion either(Motion a, const Motion& b, Op op) {
  a.origin = op == Op::Min ? std::min(a.origin, b.origin) : std::max(a.origin, b.origin);
  for (size_t depth = 0; depth < a.loops.size(); ++depth) {
    const bool moves = a.loops[depth].moves || b.loops[depth].moves;
    if (b.loops[depth].reach > a.loops[depth].reach) a.loops[depth] = b.loops[depth];
    a.loops[depth].moves = moves;
  }
  return a;
}

/// Goes anywhere whenever an operand moves.
Motion erratic(const MotionScope& scope, const Expr& index) {
  Motion motion{.loops = std::vector<Motion::Along>(scope.loops.size())};
  for (const Expr& arg : index.args()) add(motion, scope.motion_of(arg), 1);
  motion.origin = 0;
  for (Motion::Along& along : motion.loops) {
    along.step = along.moves ? kAnywhere : 0;
    along.reach = along.reach > 0 ? kAnywhere : 0;
  }
  return motion;
}

void add_variable(Motion& sum, const MotionScope& scope, Symbol name, double scale) {
  if (const auto axis = std::ranges::find(scope.axes, name, &Axis::name); axis != scope.axes.end())
    return add(sum, scope.bindings[axis - scope.axes.begin()], scale);
  const size_t depth = std::ranges::find(scope.loops, name, &Loop::var) - scope.loops.begin();
  if (depth == scope.loops.size()) return;
  sum.loops[depth].moves = true;
  sum.loops[depth].step += scale;
  const double reach = static_cast<double>(scope.loops[depth]->extent - 1) * std::abs(scale);
  for (size_t outer = 0; outer <= depth; ++outer) sum.loops[outer].reach += reach;
}

void gather(Motion& sum, const MotionScope& scope, const Expr& index, double scale) {
  const Op op = index.op();
  switch (op) {
    case Op::Const: sum.origin += static_cast<double>(index.as_integer().value_or(0)) * scale; return;
    case Op::Var: return add_variable(sum, scope, index.name(), scale);
    case Op::Neg: return gather(sum, scope, index.arg(0), -scale);
    case Op::Add:
    case Op::Sub:
      gather(sum, scope, index.arg(0), scale);
      return gather(sum, scope, index.arg(1), op == Op::Add ? scale : -scale);
    case Op::Mul:
      for (const size_t side : {1, 0}) {
        const auto factor = index.arg(side).as_integer();
        if (factor == 0) return;
        if (factor)
          return gather(sum, scope, index.arg(1 - side), bounded(scale * static_cast<double>(*factor)));
      }
      break;
    case Op::Div:
    case Op::Mod:
      if (const auto divisor = static_cast<double>(index.arg(1).as_integer().value_or(0)); divisor > 0) {
        const Motion dividend = scope.motion_of(index.arg(0));
        return add(sum, op == Op::Div ? dividend.quotient(divisor) : dividend.remainder(divisor), scale);
      }
      break;
    case Op::Min:
    case Op::Max:
      return add(sum, either(scope.motion_of(index.arg(0)), scope.motion_of(index.arg(1)), op), scale);
    default: break;
  }
  add(sum, erratic(scope, index), scale);
}

}  // namespace

Motion Motion::quotient(double divisor) const {
  Motion result = *this;
  result.origin = std::floor(origin / divisor);
  // While every outer step is a multiple of the divisor, a run starts where the first one did.
  bool is_aligned = true;
  const double start = origin - (result.origin * divisor);
  for (Along& along : result.loops) {
    along.reach = is_aligned ? std::floor((start + along.reach) / divisor) : along.reach / divisor;
    along.moves = along.moves && along.reach > 0;
    const double whole = std::trunc(along.step / divisor);
    is_aligned = is_aligned && whole * divisor == along.step;
    along.step = whole;
  }
  return result;
}

Motion Motion::remainder(double divisor) const {
  Motion result = *this;
  result.origin -= std::floor(origin / divisor) * divisor;
  double inner_reach = 0;
  for (size_t depth = loops.size(); depth-- > 0;) {
    Along& along = result.loops[depth];
    const double rest = along.step - (std::trunc(along.step / divisor) * divisor);
    along.moves = along.moves && divisor > 1 && (rest != 0 || along.step == 0);
    along.step = rest;
    along.reach = inner_reach = along.moves ? std::min(along.reach, divisor - 1) : inner_reach;
  }
  return result;
}

Motion MotionScope::motion_of(const Expr& index) const {
  Motion motion{.loops = std::vector<Motion::Along>(loops.size())};
  gather(motion, *this, index, 1);
  return motion;
}

}  // namespace lw::cost
