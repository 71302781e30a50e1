#include <algorithm>
#include <cmath>

#include "frontend/onnx/node_reader.h"
#include "frontend/ops/einsum.h"

namespace lw::importer {
namespace {

graph::ValueId import_matmul(NodeReader& node) { return node.matmul(node.input(0), node.input(1)); }

graph::ValueId gemm_operand(NodeReader& node, size_t position, std::string_view transpose_flag) {
  const graph::ValueId x = node.input(position);
  const size_t rank = node.rank(x);
  const bool any_rank = position == 0 && node.opset() >= 29;
  if (rank != 2 && !any_rank)
    fail("input {} must be a matrix, not of shape {}", position, shape_text(node.shape(x)));
  if (node.integer(transpose_flag, 0) == 0 || rank < 2) return x;
  std::vector<size_t> order = ops::dimensions(0, rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return node.transpose(x, order);
}

Expr scaled(const Expr& x, double factor) {
  if (!is_float(x.type()) && factor != std::floor(factor))
    fail("scaling integers by {} is not supported", factor);
  return factor == 1 ? x : x * ops::like(x, factor);
}

graph::ValueId import_gemm(NodeReader& node) {
  const graph::ValueId a = gemm_operand(node, 0, "transA");
  const graph::ValueId b = gemm_operand(node, 1, "transB");
  const double alpha = node.real("alpha", 1);
  const double beta = node.real("beta", 1);
  std::vector<graph::ValueId> terms{node.matmul(a, b)};
  if (const std::optional<graph::ValueId> c = node.optional_input(2); c && beta != 0) {
    ops::check_broadcasts_to(node.shape(*c), node.shape(terms.front()));
    terms.push_back(*c);
  }
  if (alpha == 1 && terms.size() == 1) return terms.front();
  return node.elementwise(terms, [&](const std::vector<Expr>& x) {
    return x.size() == 1 ? scaled(x[0], alpha) : scaled(x[0], alpha) + scaled(x[1], beta);
  });
}

graph::ValueId import_einsum(NodeReader& node) {
  std::vector<graph::ValueId> values = node.all_inputs();
  std::vector<Shape> shapes(values.size());
  std::ranges::transform(values, shapes.begin(), [&](graph::ValueId value) { return node.shape(value); });
  const ops::Einsum plan(node.required<std::string>("equation"), shapes);
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    std::vector<graph::ValueId> factors = plan.steps[step].factors;
    for (graph::ValueId& factor : factors) factor = values[factor];
    values.push_back(
        node.compute(plan.computation(step, node.types(factors)), factors, graph::Preference::RowMajor));
  }
  return values.back();
}

}  // namespace

std::vector<Operator> matrix_operators() {
  return {{"Einsum", 12, import_einsum}, {"Gemm", 1, import_gemm}, {"MatMul", 1, import_matmul}};
}

}  // namespace lw::importer
