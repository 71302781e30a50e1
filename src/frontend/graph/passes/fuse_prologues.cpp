// Fuses a cheap pointwise node into the contraction that reads it. Brackets mark a fused node.
//
//   [BatchNormalization, Relu] -> Conv  =>  [BatchNormalization, Relu, Conv]

#include "frontend/graph/passes/fuse_prologues.h"

#include <algorithm>
#include <array>
#include <map>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/structure.h"

namespace lw::graph {
namespace {

/// Tiles overlap, so each element of a prologue may be computed a few times.
constexpr double kMostPrologueOperations = 8;

bool is_cheap_and_pointwise(const Computation& computation) {
  bool is_slow = false;
  for (const Stage& stage : computation.stages) {
    visit(stage.values.front(), [&](const Expr& expr) { is_slow = is_slow || is_math_function(expr.op()); });
  }
  return !is_slow && structure_of(computation) == Structure::Pointwise &&
         computation.flops() <= kMostPrologueOperations * points_of(computation.stages.back().axes);
}

std::vector<Axis> axes_in(const Expr& expr, std::vector<Axis> axes) {
  std::erase_if(axes, [&](const Axis& axis) { return axis.extent == 1 || !mentions(expr, axis.name); });
  return axes;
}

bool is_reduction(const Stage& stage) { return stage.reduction.has_value(); }

bool slides(const Stage& stage, const Expr& load) {
  return stage.reduction && std::ranges::any_of(load.args(), [&](const Expr& index) {
           return !axes_in(index, stage.axes).empty() && !axes_in(index, stage.reduction->axes).empty();
         });
}

/// The side of a contraction that varies from run to run, if only one does.
std::optional<size_t> varying_side(const Computation& computation, const Stage& sum) {
  const std::unordered_set<Symbol> varying = varying_tensors(computation);
  const auto varies = [&](size_t side) { return varying.contains(sum.values.front().arg(side).name()); };
  if (varies(0) == varies(1)) return std::nullopt;
  return varies(0) ? 0 : 1;
}

/// Whether the argument at `position` is read only on the way into the computation's one reduction.
bool feeds_reduction(const Computation& computation, size_t position) {
  if (structure_of(computation) != Structure::Heavy ||
      std::ranges::count_if(computation.stages, is_reduction) != 1)
    return false;
  const auto sum = std::ranges::find_if(computation.stages, is_reduction);
  const Symbol argument = computation.arguments()[position].name;
  if (std::any_of(sum + 1, computation.stages.end(),
                  [&](const Stage& stage) { return stage.reads(argument); }))
    return false;
  if (!is_bilinear(*sum)) return sum->loads().size() == 1;
  const std::optional<size_t> side = varying_side(computation, *sum);
  if (!side) return false;
  const Expr& operand = sum->values.front().arg(*side);
  return slides(*sum, operand) ||
         axes_in(sum->values.front().arg(1 - *side), axes_in(operand, sum->axes)).empty();
}

/// Has a contraction read its varying operand as a matrix. Any run of its rows is then a box, however many
/// axes they have, and a schedule can compute just the rows that a tile needs.
void read_as_matrix(Computation& computation) {
  const auto sum = std::ranges::find_if(computation.stages, is_bilinear);
  if (sum == computation.stages.end()) return;
  const size_t side = varying_side(computation, *sum).value_or(0);
  std::vector<Expr> factors = sum->values.front().args();
  const Expr operand = factors[side];
  const std::vector<Axis> rows = axes_in(operand, sum->axes);
  if (rows.size() < 2 || slides(*sum, operand) || sum->has_bounds()) return;

  const Axis row{"row", element_count(extents_of(rows))};
  Substitution from_row;
  for (const Axis& axis : sum->all_axes()) {
    if (axis.extent == 1) from_row.emplace_back(axis.name, 0);
  }
  Expr position = 0;
  int64_t step = row.extent;
  for (const Axis& axis : rows) {
    step /= axis.extent;
    from_row.emplace_back(axis.name, row.var() / step % axis.extent);
    position = position + axis.var() * step;
  }
  std::vector<Axis> axes = axes_in(operand, sum->all_axes());
  axes.erase(axes.begin(), axes.begin() + std::ssize(rows));
  std::vector<Expr> indices = vars_of(axes);
  axes.insert(axes.begin(), row);
  indices.insert(indices.begin(), simplify(position));

  const std::ptrdiff_t place = sum - computation.stages.begin();
  factors[side] = computation.add_map("matrix", axes, simplify(substitute(operand, from_row)))(indices);
  computation.stages[place].values = {factors[0] * factors[1]};
  std::rotate(computation.stages.begin() + place, computation.stages.end() - 1, computation.stages.end());
}

}  // namespace

std::vector<Node> fuse_prologues(const Graph& graph, std::vector<Node> nodes, const MayChange& may_change) {
  std::vector<int> uses = count_uses(graph, nodes);
  std::map<ValueId, const Node*> prologues;
  for (Node& node : nodes) {
    if (node.computation() == nullptr) continue;
    if (uses[node.output] == 1 && is_cheap_and_pointwise(*node.computation()))
      prologues.emplace(node.output, &node);
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      const auto prologue = prologues.find(node.inputs[position]);
      if (prologue == prologues.end() || !may_change(node) || !feeds_reduction(*node.computation(), position))
        continue;
      const Preference preference = node.preference;
      node = merge_nodes(std::array<const Node*, 2>{prologue->second, &node});
      node.preference = preference;
      read_as_matrix(std::get<Computation>(node.definition));
      uses[prologue->first] = 0;
      break;
    }
  }
  std::erase_if(nodes,
                [&](const Node& node) { return prologues.contains(node.output) && uses[node.output] == 0; });
  return nodes;
}

}  // namespace lw::graph
