#include "frontend/onnx/open_views.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/simplify.h"
#include "frontend/ops/rearrange.h"

namespace lw::importer {
namespace {

/// A size as a number times sums that have no common factor.
struct Factors {
  int64_t number = 1;
  /// In the order of their hashes.
  std::vector<Expr> sums;

  void multiply(const Expr& size) {
    Linear sum = Linear::of(size);
    const int64_t common = std::gcd(sum.common_scale(), sum.constant);
    if (common == 0 || (sum.terms.empty() && sum.constant < 0)) fail("a size is not positive");
    number = element_count({number, common});
    if (sum.terms.empty()) return;
    sum.constant /= common;
    for (Linear::Term& term : sum.terms) term.scale /= common;
    const Expr rest = sum.expr();
    if (rest.op() == Op::Mul) {
      for (const Expr& factor : rest.args()) multiply(factor);
    } else {
      sums.insert(std::ranges::upper_bound(sums, rest.hash(), {}, &Expr::hash), rest);
    }
  }

  friend bool operator==(const Factors&, const Factors&) = default;
};

Factors product_of(const Sizes& sizes) {
  Factors product;
  for (const Expr& size : sizes) product.multiply(size);
  return product;
}

Expr quotient(Factors whole, const Factors& divisor) {
  if (whole.number % divisor.number != 0) fail("the sizes do not divide");
  for (const Expr& sum : divisor.sums) {
    const auto found = std::ranges::find(whole.sums, sum);
    if (found == whole.sums.end()) fail("the sizes do not divide");
    whole.sums.erase(found);
  }
  Expr result = whole.number / divisor.number;
  for (const Expr& sum : whole.sums) result = simplify(result * sum);
  return result;
}

/// The stretches without gaps: unused room follows each open dimension with the fixed ones inside it.
std::vector<Factors> stretches_of(const Sizes& sizes) {
  std::vector<Factors> stretches(1);
  for (const Expr& size : sizes) {
    if (is_open(size)) stretches.emplace_back();
    stretches.back().multiply(size);
  }
  return stretches;
}

/// The sizes with all after the last open one made into two, of which the second is `inner`.
Sizes ending_in(Sizes sizes, int64_t inner) {
  int64_t tail = 1;
  for (; !sizes.empty() && !is_open(sizes.back()); sizes.pop_back()) tail *= room_for(sizes.back());
  return ops::joined(sizes, {tail / inner, inner});
}

graph::ValueId view_as(NodeReader& node, graph::ValueId x, const Sizes& sizes) {
  return node.view(ops::View::reshape(node.shape(x), room_for(sizes)), x, sizes);
}

/// A slice's limit as a position.
Expr position_of(const Expr& limit, const Expr& size) {
  const std::optional<int64_t> fixed = limit.as_integer();
  // Models write the extremes of i64 for "no limit".
  const Expr tame = fixed ? Expr(std::clamp(*fixed, -kMaxElements, kMaxElements)) : limit;
  return simplify(minimum(maximum(select(tame < 0, tame + size, tame), 0), size));
}

}  // namespace

graph::ValueId reshape_open(NodeReader& node, graph::ValueId x, Sizes wanted) {
  const Sizes from = node.type(x).sizes();
  if (const auto open = std::ranges::find(wanted, Expr(-1)); open != wanted.end()) {
    *open = 1;
    *open = quotient(product_of(from), product_of(wanted));
  }
  if (product_of(from) != product_of(wanted)) fail("the sizes differ");
  if (stretches_of(from) == stretches_of(wanted)) return view_as(node, x, wanted);

  const auto tail_of = [](const Sizes& sizes) { return room_for(ending_in(sizes, 1).rbegin()[1]); };
  const int64_t inner = std::gcd(tail_of(from), tail_of(wanted));
  x = view_as(node, x, ending_in(from, inner));
  x = node.compute(ops::regroup(node.type(x), ending_in(wanted, inner)), {x}, graph::Preference::RowMajor);
  return view_as(node, x, wanted);
}

graph::ValueId slice_open(NodeReader& node, graph::ValueId x, size_t dimension, const Expr& start,
                          const Expr& end) {
  const ops::TensorType from = node.type(x);
  const Expr first = position_of(start, from.size(dimension));
  const Expr count = simplify(maximum(position_of(end, from.size(dimension)) - first, 0));
  const std::optional<int64_t> offset = first.as_integer();
  if (!offset) return node.compute(ops::run_along(from, dimension, first, count), {x});
  const Sizes sizes = ops::replaced(from.sizes(), dimension, count);
  const size_t rank = sizes.size();
  return node.view(ops::View::slice(from.shape, ops::replaced(Shape(rank, 0), dimension, *offset),
                                    Shape(rank, 1), room_for(sizes)),
                   x, sizes);
}

}  // namespace lw::importer
