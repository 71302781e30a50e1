#include "tuner/cost/operations.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/traverse.h"

namespace lw::cost {
namespace {

Operations::Kind kind_of(Op op) {
  switch (op) {
    case Op::Neg:
    case Op::Add:
    case Op::Sub: return Operations::Add;
    case Op::Mul:
    case Op::Fma: return Operations::Multiply;
    case Op::Div:
    case Op::Mod: return Operations::Divide;
    case Op::Min:
    case Op::Max:
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le: return Operations::Compare;
    default: return is_math_function(op) ? Operations::Math : Operations::Other;
  }
}

double instructions_for(Operations::Kind kind) {
  if (kind == Operations::Math) return 16;
  return kind == Operations::Divide ? 8 : 1;
}

void count(const Expr& node, Operations& total) {
  if (node.is_load()) {
    if (std::ranges::count(total.loads, node) == 0) total.loads.push_back(node);
  } else if (node.op() == Op::Select) {
    ++total.selects;
    ++total.instructions;
  } else if (node.op() == Op::Not || node.op() == Op::And || node.op() == Op::Or) {
    ++total.logic;
  } else if (!node.args().empty()) {
    const DType type = node.arg(0).type();
    auto& counts = is_float(type) ? total.floats : total.integers;
    const Operations::Kind kind = kind_of(node.op());
    if (kind == Operations::Add && std::ranges::count(node.args(), Op::Mul, &Expr::op) > 0) {
      // The product is counted when its turn comes.
      ++counts[Operations::MultiplyAdd];
      --counts[Operations::Multiply];
      return;
    }
    ++counts.at(kind);
    if (type != DType::I64) total.instructions += instructions_for(kind);
  }
}

}  // namespace

double Operations::flops() const {
  return std::accumulate(floats.begin(), floats.end(), floats[MultiplyAdd]);
}

Operations operations_in(std::span<const Expr> exprs) {
  Operations total;
  for (const Expr& expr : exprs) visit(expr, [&](const Expr& node) { count(node, total); });
  // One product may have fed several sums.
  for (auto* counts : {&total.floats, &total.integers})
    (*counts)[Operations::Multiply] = std::max((*counts)[Operations::Multiply], 0.0);
  return total;
}

}  // namespace lw::cost
