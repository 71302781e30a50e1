// Makes one wide contraction of several that read the same input.
//
//   q = MatMul(x, Wq)  =>  at load: W = Concat(Wq, Wk)
//   k = MatMul(x, Wk)      q, k = two slices of MatMul(x, W)

#include "frontend/graph/passes/fuse_horizontally.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/ir/printer.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/readers.h"
#include "frontend/graph/strides.h"
#include "frontend/graph/structure.h"
#include "frontend/ops/rearrange.h"

namespace lw::graph {
namespace {

/// For each tensor, its dimension that runs along the result's columns, if it has one.
using Columns = std::map<Symbol, std::optional<size_t>>;

/// A contraction under canonical names, whose columns each depend on their own part of some constants.
struct Sibling {
  const Node* node;
  Computation computation;
  Columns columns;
};

/// Passes the columns of a stage on to the tensors that it reads, unless it does more than to run along them.
bool trace_columns(const Stage& stage, Columns& columns) {
  const std::optional<size_t> own = columns[stage.name()];
  bool consistent = stage.outputs.size() == 1;
  const auto trace = [&](const Expr& expr) {
    if (!expr.is_load()) return expr;
    std::vector<Expr> indices = expr.args();
    std::optional<size_t> dimension;
    if (const auto index = own ? std::ranges::find(indices, stage.axes[*own].var()) : indices.end();
        index != indices.end()) {
      dimension = index - indices.begin();
      *index = 0;
    }
    consistent = consistent && columns.emplace(expr.name(), dimension).first->second == dimension;
    return expr.with(std::move(indices));
  };
  const Expr rest = rewrite(stage.values.front(), trace);
  return consistent && !(own && mentions(rest, stage.axes[*own].name));
}

std::optional<Columns> columns_along(const Computation& computation, size_t dimension) {
  const Stage& last = computation.stages.back();
  Columns columns{{last.name(), dimension}};
  for (const Stage& stage : std::views::reverse(computation.stages)) {
    if (!trace_columns(stage, columns) || (is_bilinear(stage) && !columns[stage.name()])) return std::nullopt;
  }
  const int64_t extent = last.axes[dimension].extent;
  const bool only_constants_vary = std::ranges::all_of(computation.tensors, [&](const Tensor& tensor) {
    const std::optional<size_t> own = columns[tensor.name];
    return !own || (tensor.role != Role::Input && tensor.shape[*own] == extent);
  });
  return extent > 1 && !last.axes[dimension].bound && only_constants_vary ? std::optional(columns)
                                                                          : std::nullopt;
}

std::optional<Sibling> as_sibling(const Node& node) {
  if (node.computation() == nullptr || std::ranges::none_of(node.computation()->stages, is_bilinear))
    return std::nullopt;
  Computation computation = with_canonical_names(*node.computation());
  for (size_t d = computation.stages.back().axes.size(); d-- > 0;) {
    if (std::optional<Columns> columns = columns_along(computation, d))
      return Sibling{&node, std::move(computation), std::move(*columns)};
  }
  return std::nullopt;
}

Computation with_columns(const Sibling& sibling, int64_t extent) {
  Computation computation = sibling.computation;
  for (Tensor& tensor : computation.tensors) {
    if (const std::optional<size_t> dimension = sibling.columns.at(tensor.name))
      tensor.shape[*dimension] = extent;
    tensor.strides = row_major_strides(tensor.shape);
  }
  for (Stage& stage : computation.stages) {
    if (const std::optional<size_t> axis = sibling.columns.at(stage.name()))
      stage.axes[*axis].extent = extent;
  }
  return computation;
}

/// Canonical names put the inputs first.
std::optional<size_t> columns_of_input(const Sibling& sibling, size_t input) {
  return sibling.columns.at(sibling.computation.tensors[input].name);
}

size_t columns_of_result(const Sibling& sibling) {
  return sibling.columns.at(sibling.computation.stages.back().name()).value_or(0);
}

/// Equal for siblings that can be merged.
std::string family_of(const Sibling& sibling) {
  std::string key = to_text(with_columns(sibling, 0));
  for (size_t i = 0; i < sibling.node->inputs.size(); ++i) {
    if (!columns_of_input(sibling, i)) key += fmt::format(" {}", sibling.node->inputs[i]);
  }
  return key;
}

/// Whether all that read a value can do so where it lies at `layout`, with no copy.
bool is_read_in_place(const Readers& readers, ValueId value, const ops::Layout& layout) {
  return !readers.is_output(value) && std::ranges::all_of(readers.of(value), [&](const Node* reader) {
    if (reader->view() == nullptr) return reader->computation() != nullptr;
    const std::optional<ops::Layout> viewed = reader->view()->apply(layout);
    return viewed && is_read_in_place(readers, reader->output, *viewed);
  });
}

/// A result that has to lie elsewhere than in a slice is better written there at once.
bool may_be_slice(const Sibling& sibling, const Readers& readers) {
  Shape whole = extents_of(sibling.computation.stages.back().axes);
  whole[columns_of_result(sibling)] *= 2;
  const bool channels_last = sibling.node->preference == Preference::ChannelsLast;
  return is_read_in_place(readers, sibling.node->output,
                          {0, channels_last ? channels_last_strides(whole) : row_major_strides(whole)});
}

/// The node that joins the siblings' constants at one position among their inputs.
Node joined_constants(Graph& graph, const std::vector<Sibling>& siblings, size_t input, size_t dimension) {
  Node node;
  std::vector<ops::TensorType> parts;
  for (const Sibling& sibling : siblings) {
    const Value& part = graph.value(node.inputs.emplace_back(sibling.node->inputs[input]));
    parts.push_back({part.type, part.shape});
  }
  Computation computation = ops::concatenate(parts, dimension);
  for (Tensor& tensor : computation.tensors) tensor.role = Role::Constant;
  Tensor& whole = computation.tensor(computation.stages.back().name());
  whole.role = Role::Output;
  node.output = graph.add_value({.type = whole.type, .shape = whole.shape});
  node.definition = std::move(computation);
  return node;
}

void add_merged(Graph& graph, const std::vector<Sibling>& siblings, std::vector<Node>& result) {
  const Sibling& first = siblings.front();
  const size_t dimension = columns_of_result(first);
  Value value{.type = graph.value(first.node->output).type, .shape = graph.value(first.node->output).shape};
  value.shape[dimension] = 0;
  std::vector<Origin> origins;
  for (const Sibling& sibling : siblings) {
    value.shape[dimension] += graph.value(sibling.node->output).shape[dimension];
    origins.insert(origins.end(), sibling.node->origins.begin(), sibling.node->origins.end());
  }

  value.open = graph.value(first.node->output).open;
  if (!value.open.empty()) value.open[dimension] = value.shape[dimension];
  Node wide{origins, with_columns(first, value.shape[dimension]), first.node->inputs, graph.add_value(value)};
  std::vector<Node> parts;
  for (size_t i = 0; i < wide.inputs.size(); ++i) {
    if (const std::optional<size_t> columns = columns_of_input(first, i))
      wide.inputs[i] = parts.emplace_back(joined_constants(graph, siblings, i, *columns)).output;
  }
  parts.push_back(wide);
  std::vector<const Node*> members(parts.size());
  std::ranges::transform(parts, members.begin(), [](const Node& part) { return &part; });
  result.emplace_back(merge_nodes(members)).preference = first.node->preference;

  Shape starts(value.shape.size(), 0);
  for (const Sibling& sibling : siblings) {
    const Shape& own = graph.value(sibling.node->output).shape;
    const ops::View slice = ops::View::slice(value.shape, starts, Shape(own.size(), 1), own);
    result.push_back({sibling.node->origins, slice, {wide.output}, sibling.node->output});
    starts[dimension] += own[dimension];
  }
}

}  // namespace

std::vector<Node> fuse_horizontally(Graph& graph, const std::vector<Node>& nodes,
                                    const MayChange& may_change) {
  const Readers readers(graph, nodes);
  std::map<std::string, std::vector<Sibling>> families;
  std::map<const Node*, const std::vector<Sibling>*> family_by_node;
  for (const Node& node : nodes) {
    const auto is_shared = [&](ValueId input) {
      return !graph.value(input).constant && readers.of(input).size() > 1;
    };
    std::optional<Sibling> sibling =
        std::ranges::any_of(node.inputs, is_shared) ? as_sibling(node) : std::nullopt;
    if (!sibling || !may_change(node) || !may_be_slice(*sibling, readers)) continue;
    std::vector<Sibling>& family = families[family_of(*sibling)];
    family.push_back(std::move(*sibling));
    family_by_node.emplace(&node, &family);
  }

  std::vector<Node> result;
  for (const Node& node : nodes) {
    const auto family = family_by_node.find(&node);
    if (family == family_by_node.end() || family->second->size() == 1) {
      result.push_back(node);
    } else if (family->second->front().node == &node) {
      add_merged(graph, *family->second, result);
    }
  }
  return result;
}

}  // namespace lw::graph
