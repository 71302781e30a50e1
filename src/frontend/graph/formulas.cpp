#include "frontend/graph/formulas.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/whole_numbers.h"

namespace lw::graph {
namespace {

constexpr double kMostPoints = 64;
constexpr int64_t kMostOperations = 256;

/// The index of an element, counted in row-major order.
Shape index_of(int64_t position, const Shape& shape) {
  Shape index(shape.size());
  for (size_t d = shape.size(); d-- > 0; position /= shape[d]) index[d] = position % shape[d];
  return index;
}

int64_t offset_of(const Shape& index, const ops::Layout& layout) {
  return std::inner_product(index.begin(), index.end(), layout.strides.begin(), layout.offset);
}

/// Exporters recover one size from the product of two.
Expr without_common_factor(const Expr& expr) {
  if (expr.op() != Op::Div || expr.type() != DType::I64 || expr.arg(0).op() != Op::Mul) return expr;
  const Expr& product = expr.arg(0);
  if (Ranges().of(expr.arg(1)).lo < 1 || !Ranges().of(product).is_bounded()) return expr;
  if (product.arg(0) == expr.arg(1)) return product.arg(1);
  return product.arg(1) == expr.arg(1) ? product.arg(0) : expr;
}

class Evaluator {
 public:
  void define(Symbol name, Value value) { tensors_.emplace(name, std::move(value)); }

  /// False if an element is no formula.
  bool run(const Stage& stage) {
    const std::vector<Axis> axes = stage.all_axes();
    const std::optional<Op> combine = stage.reduction ? stage.reduction->combiner.builtin() : std::nullopt;
    if (stage.has_bounds() || stage.outputs.size() != 1 || stage.is_recurrence() ||
        (stage.reduction && !combine) || points_of(axes) == 0 || points_of(axes) > kMostPoints) {
      return false;
    }
    Value result{.type = stage.values.front().type(), .shape = extents_of(stage.axes)};
    const int64_t points = element_count(extents_of(axes));
    const int64_t terms = points / element_count(result.shape);
    for (int64_t position = 0; position < points; ++position) {
      const Shape index = index_of(position, extents_of(axes));
      Substitution point;
      for (const Axis& axis : axes) point.emplace_back(axis.name, index[point.size()]);
      const Expr element = with_elements(simplify(substitute(stage.values.front(), point)));
      if (element.tree_size() > kMostOperations) return false;
      const Expr term = rewrite(in_whole_numbers(element), without_common_factor);
      if (combine && position % terms != 0) {
        result.formulas.back() = in_whole_numbers(Expr::make(*combine, {result.formulas.back(), term}));
      } else {
        result.formulas.push_back(term);
      }
      const Expr& formula = result.formulas.back();
      if (formula.tree_size() > kMostOperations || contains(formula, Op::Load) ||
          contains(formula, Op::CheckIndex))
        return false;
    }
    define(stage.name(), std::move(result));
    return true;
  }

  [[nodiscard]] const std::vector<Expr>& formulas(Symbol name) const { return tensors_.at(name).formulas; }

 private:
  /// Leaves the loads whose indices are not known.
  [[nodiscard]] Expr with_elements(const Expr& root) const {
    return simplify(rewrite(root, [&](const Expr& expr) {
      if (!expr.is_load()) return expr;
      const Value& tensor = tensors_.at(expr.name());
      Shape index;
      for (const int64_t extent : tensor.shape) {
        index.push_back(simplify(expr.arg(index.size())).as_integer().value_or(-1));
        if (index.back() < 0 || index.back() >= extent) return expr;
      }
      if (const std::optional<Constant>& constant = tensor.constant)
        return Expr(Scalar::read(tensor.type, constant->buffer.data(), offset_of(index, constant->layout)));
      return tensor.formulas[offset_of(index, {0, row_major_strides(tensor.shape)})];
    }));
  }

  std::unordered_map<Symbol, Value> tensors_;
};

}  // namespace

std::optional<std::vector<Expr>> formulas_of(const Graph& graph, const Computation& computation,
                                             const std::vector<ValueId>& inputs) {
  const auto is_known = [&](ValueId input) {
    return graph.value(input).constant || !graph.value(input).formulas.empty();
  };
  if (!std::ranges::all_of(inputs, is_known)) return std::nullopt;
  Evaluator evaluator;
  const std::vector<Tensor> arguments = computation.arguments();
  for (size_t i = 0; i < inputs.size(); ++i) evaluator.define(arguments[i].name, graph.value(inputs[i]));
  for (const Stage& stage : computation.stages) {
    if (!evaluator.run(stage)) return std::nullopt;
  }
  return evaluator.formulas(computation.stages.back().name());
}

std::optional<std::vector<Expr>> formulas_of(const Value& source, const ops::View& view) {
  const int64_t count = element_count(view.shape());
  if (source.formulas.empty() || static_cast<double>(count) > kMostPoints) return std::nullopt;
  const std::optional<ops::Layout> layout = view.apply(ops::Layout{0, row_major_strides(source.shape)});
  if (!layout) return std::nullopt;
  std::vector<Expr> elements;
  elements.reserve(count);
  for (int64_t position = 0; position < count; ++position)
    elements.push_back(source.formulas[offset_of(index_of(position, view.shape()), *layout)]);
  return elements;
}

}  // namespace lw::graph
