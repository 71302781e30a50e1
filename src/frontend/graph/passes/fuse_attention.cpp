// Makes one node of an attention. Brackets mark a fused node.
//
//   MatMul -> Mul -> Softmax -> MatMul  =>  [MatMul, Mul, Softmax, MatMul]

#include "frontend/graph/passes/fuse_attention.h"

#include <algorithm>
#include <bit>
#include <set>

#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/readers.h"
#include "frontend/graph/structure.h"

namespace lw::graph {
namespace {

/// Keeps a task's expressions, and so the time to compile it, small.
constexpr size_t kMostNodes = 24;

/// The stage of a node that is nothing but a matrix product of two computed values.
const Stage* product_in(const Node& node) {
  const Computation* computation = node.computation();
  if (computation == nullptr || computation->stages.size() != 1) return nullptr;
  if (std::ranges::count(computation->tensors, Role::Input, &Tensor::role) != 2) return nullptr;
  const Stage& stage = computation->stages.front();
  const bool is_plain = ops::is_contraction(stage) && stage.axes.size() >= 2 &&
                        stage.all_axes().size() == stage.axes.size() + 1;
  return is_plain ? &stage : nullptr;
}

/// Whether each row of a node's result needs only that row of the scores.
bool works_on_rows(const Node& node, const Shape& scores) {
  if (node.computation() == nullptr) return false;
  const Structure structure = structure_of(*node.computation());
  return (structure == Structure::Pointwise || structure == Structure::Rows) &&
         keeps_rows(*node.computation(), scores);
}

/// Whether a product's first operand has the shape of the scores, and each of its rows gives one of the
/// result.
bool sums_along_rows(const Node& node, const Shape& scores) {
  const Stage* product = product_in(node);
  if (product == nullptr || !keeps_rows(*node.computation(), scores)) return false;
  const Tensor& weights = node.computation()->tensors.front();
  std::vector<Axis> point = product->axes;
  point.back() = product->all_axes().back();
  return weights.shape == scores && product->values.front().arg(0) == weights(vars_of(point));
}

/// The nodes of the attention that starts at `first`, in order. None unless only its last value escapes.
std::vector<const Node*> attention_from(const Node& first, const Graph& graph, const Readers& readers) {
  if (product_in(first) == nullptr) return {};
  const Shape& scores = graph.value(first.output).shape;
  std::vector<const Node*> members{&first};
  std::set<const Node*> waiting;
  while (members.size() < kMostNodes && !readers.is_output(members.back()->output)) {
    for (const Node* reader : readers.of(members.back()->output)) waiting.insert(reader);
    if (waiting.empty()) break;
    const Node* next = waiting.extract(waiting.begin()).value();
    members.push_back(next);
    if (works_on_rows(*next, scores)) continue;
    const bool closes = waiting.empty() && sums_along_rows(*next, scores) &&
                        std::ranges::count(members, next->inputs.back(), &Node::output) == 0;
    if (closes) return members;
    break;
  }
  return {};
}

/// Whether `total` is the reduction `combine` of the row in which `element` lies, for two loads in one map.
bool is_row_statistic(const Computation& computation, const Expr& total, Op combine, const Expr& element) {
  const Stage* stage = total.is_load() && element.is_load() ? computation.producer(total.name()) : nullptr;
  if (stage == nullptr || !stage->reduction || stage->reduction->combiner.builtin() != combine) return false;
  const Expr& term = stage->values.front();
  return term.is_load() && term.name() == element.name() && stage->axes.back().extent == 1;
}

/// Whether a map is `e / sum(e)` with `e = exp(x - max(x))`: no `e` exceeds 1, and the sum is at least 1.
bool is_softmax(const Computation& computation, const Stage& map) {
  const Expr& ratio = map.values.front();
  if (map.reduction || ratio.op() != Op::Div ||
      !is_row_statistic(computation, ratio.arg(1), Op::Add, ratio.arg(0))) {
    return false;
  }
  const Stage* power = computation.producer(ratio.arg(0).name());
  if (power == nullptr || power->reduction || power->values.front().op() != Op::Exp) return false;
  const Expr& shifted = power->values.front().arg(0);
  return shifted.op() == Op::Sub && is_row_statistic(computation, shifted.arg(1), Op::Max, shifted.arg(0));
}

/// Divides the last product's results by the softmax's totals, in place of its far more numerous weights.
void divide_last(Computation& computation) {
  const Stage product = computation.stages.back();
  const Expr& weight = product.values.front().arg(0);
  const Stage& softmax = *computation.producer(weight.name());
  if (!is_softmax(computation, softmax)) return;
  Substitution point;
  for (size_t d = 0; d < softmax.axes.size(); ++d) point.emplace_back(softmax.axes[d].name, weight.arg(d));
  const Expr ratio = substitute(softmax.values.front(), point);
  const Axis keys = product.all_axes().back();
  if (mentions(ratio.arg(1), keys.name)) return;

  // As written, the weights add up to 1. Scaling them by a power of two, which the totals then undo exactly,
  // keeps their sum below that, so the product overflows no sooner.
  Expr& power = std::ranges::find(computation.stages, ratio.arg(0).name(), &Stage::name)->values.front();
  power = power * constant(power.type(), 1 / static_cast<double>(std::bit_ceil<std::uint64_t>(keys.extent)));
  computation.stages.pop_back();
  const Tensor sums = computation.add_reduction(product.name().dot("sums"), product.axes, Op::Add, {keys},
                                                ratio.arg(0) * product.values.front().arg(1));
  computation.stages.push_back({.outputs = product.outputs,
                                .axes = product.axes,
                                .values = {sums(vars_of(product.axes)) / ratio.arg(1)}});
  remove_unused(computation);
}

}  // namespace

std::vector<Node> fuse_attention(const Graph& graph, const std::vector<Node>& nodes) {
  const Readers readers(graph, nodes);
  std::vector<std::optional<Node>> kept(nodes.begin(), nodes.end());
  std::set<const Node*> taken;
  for (const Node& node : nodes) {
    const std::vector<const Node*> members = attention_from(node, graph, readers);
    const auto is_taken = [&](const Node* member) { return taken.contains(member); };
    if (members.empty() || std::ranges::any_of(members, is_taken)) continue;
    taken.insert(members.begin(), members.end());
    for (const Node* member : members) kept[member - nodes.data()].reset();
    // In the place of the last member, where all the inputs exist.
    Node& attention = kept[members.back() - nodes.data()].emplace(merge_nodes(members));
    divide_last(std::get<Computation>(attention.definition));
  }
  std::vector<Node> result;
  for (std::optional<Node>& node : kept) {
    if (node) result.push_back(std::move(*node));
  }
  return result;
}

}  // namespace lw::graph
