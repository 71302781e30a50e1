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
    number = element_count({number, sum.terms.empty() ? sum.constant : common});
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

Factors factors_of(const Sizes& sizes) {
  Factors product;
  for (const Expr& size : sizes) product.multiply(size);
  return product;
}

std::optional<Expr> quotient(Factors whole, const Factors& divisor) {
  if (divisor.number == 0 || whole.number % divisor.number != 0) return std::nullopt;
  for (const Expr& sum : divisor.sums) {
    const auto found = std::ranges::find(whole.sums, sum);
    if (found == whole.sums.end()) return std::nullopt;
    whole.sums.erase(found);
  }
  return ops::product_of(ops::joined({whole.number / divisor.number}, whole.sums));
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

/// A slice's limit as a position, from `least` to `least + size`.
Expr position_of(NodeReader& node, const Expr& limit, const Expr& size, int64_t least) {
  const std::optional<int64_t> fixed = limit.as_integer();
  // Models write the extremes of i64 for "no limit".
  const Expr tame = fixed ? Expr(std::clamp(*fixed, -2 * kMaxElements, 2 * kMaxElements)) : limit;
  const bool is_from_end = node.decide(tame < 0);
  return simplify(is_from_end ? maximum(tame + size, least) : minimum(tame, size + least));
}

}  // namespace

graph::ValueId reshape_open(NodeReader& node, graph::ValueId x, Sizes wanted) {
  for (Expr& size : wanted) size = simplify(size);
  const Sizes from = node.sizes(x);
  const Expr count = ops::product_of(from);
  if (const auto open = std::ranges::find(wanted, Expr(-1)); open != wanted.end()) {
    *open = 1;
    const Expr rest = ops::product_of(wanted);
    if (!node.decide(rest >= 1)) fail("a size of -1 is ambiguous beside one of 0");
    *open = quotient(factors_of(from), factors_of(wanted)).value_or(simplify(count / maximum(rest, 1)));
  }
  if (factors_of(from) != factors_of(wanted) && !node.decide(equal(count, ops::product_of(wanted))))
    fail("cannot reshape {} to {}", shape_text(node.shape(x)), shape_text(room_for(wanted)));
  if (count == 0 || ops::product_of(wanted) == 0)
    return node.filled(ops::TensorType::of(node.type(x).type, wanted), 0);
  const bool keeps_room = element_count(node.shape(x)) == element_count(room_for(wanted));
  if (keeps_room && stretches_of(from) == stretches_of(wanted)) return view_as(node, x, wanted);

  const auto tail_of = [](const Sizes& sizes) { return room_for(ending_in(sizes, 1).rbegin()[1]); };
  const int64_t inner = std::gcd(tail_of(from), tail_of(wanted));
  x = view_as(node, x, ending_in(from, inner));
  x = node.compute(ops::regroup(node.type(x), ending_in(wanted, inner)), {x}, graph::Preference::RowMajor);
  return view_as(node, x, wanted);
}

graph::ValueId slice_open(NodeReader& node, graph::ValueId x, size_t dimension, const Expr& start,
                          const Expr& end, int64_t step) {
  if (step == 0) fail("a step is 0");
  const Expr size = node.type(x).size(dimension);
  const int64_t stride = std::abs(std::clamp(step, -kMaxElements, kMaxElements));
  Expr first = position_of(node, start, size, step > 0 ? 0 : -1);
  Expr last = position_of(node, end, size, step > 0 ? 0 : -1);
  if (step < 0) {
    x = node.compute(ops::reverse(node.type(x), {dimension}), {x});
    first = simplify(size - 1 - minimum(maximum(first, 0), size - 1));
    last = simplify(size - 1 - last);
  }
  // A start beyond the end is rare, and without it the slice can be a view.
  if (step > 0 && start.as_integer().value_or(-1) >= 0 && node.decide(start <= size)) first = start;
  return node.slice(x, dimension, first, ops::parts_of(node.decide(last >= first) ? last - first : 0, stride),
                    stride);
}

}  // namespace lw::importer
