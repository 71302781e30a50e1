#include "frontend/rewrite/lowering/indices.h"

#include <algorithm>

#include "support/base/error.h"

namespace lw::rise {

Expr Indices::fresh(const Size& length) {
  const Symbol name = fmt::format("%index{}", variables_.size());
  variables_.emplace(name, Variable{variables_.size(), length});
  return Expr::var(name);
}

Expr Indices::radix_variable(const Size& radix) {
  const Symbol name = "%radix " + radix.text();
  radices_.emplace(name, radix);
  return Expr::var(name);
}

std::optional<Size> Indices::as_radix(const Expr& expr) const {
  const auto found = expr.op() == Op::Var ? radices_.find(expr.name()) : radices_.end();
  return found == radices_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Indices::Combination> Indices::as_combination(const Expr& index) const {
  if (index.op() != Op::Add || index.arg(0).op() != Op::Mul) return std::nullopt;
  const std::optional<Size> radix = as_radix(index.arg(0).arg(1));
  if (!radix) return std::nullopt;
  return Combination{index.arg(0).arg(0), index.arg(1), *radix};
}

std::optional<Size> Indices::radix_of(const Expr& digit) const {
  return digit.op() == Op::Div || digit.op() == Op::Mod ? as_radix(digit.arg(1)) : std::nullopt;
}

Expr Indices::high(const Expr& index, const Size& radix) {
  if (const auto parts = as_combination(index); parts && parts->radix == radix) return parts->high;
  if (radix == 1 || index == 0) return index;
  return length(index) == radix ? Expr(0) : index / radix_variable(radix);
}

Expr Indices::low(const Expr& index, const Size& radix) {
  if (const auto parts = as_combination(index); parts && parts->radix == radix) return parts->low;
  if (radix == 1 || index == 0) return 0;
  return length(index) == radix ? index : index % radix_variable(radix);
}

Expr Indices::combine(const Expr& high, const Expr& low, const Size& radix) {
  if (radix == 1) return high;
  if (high == 0) return low;
  const Expr variable = radix_variable(radix);
  if (high.op() == Op::Div && high.arg(1) == variable && low == high.arg(0) % variable) return high.arg(0);
  constexpr int64_t kMostIndexNodes = 10'000;
  if (high.tree_size() + low.tree_size() > kMostIndexNodes)
    fail("the views make an index of more nodes than the limit of {}; use toMem", kMostIndexNodes);
  return high * variable + low;
}

std::optional<Size> Indices::length(const Expr& index, size_t mark) const {
  if (index.op() == Op::Var) {
    const auto found = variables_.find(index.name());
    if (found == variables_.end() || found->second.number >= mark) return std::nullopt;
    return found->second.length;
  }
  if (const std::optional<Combination> parts = as_combination(index)) {
    const std::optional<Size> outer = length(parts->high, mark);
    return outer && length(parts->low, mark) ? std::optional(*outer * parts->radix) : std::nullopt;
  }
  std::optional<Size> radix = radix_of(index);
  const std::optional<Size> whole = radix ? length(index.arg(0), mark) : std::nullopt;
  if (!radix || !whole) return std::nullopt;
  if (index.op() == Op::Mod) return radix;
  return radix->is_product() ? std::optional(*whole / *radix) : std::nullopt;
}

Expr Indices::substitute(const Expr& root, const Substitution& values) {
  return rewrite(lw::substitute(root, values), [&](const Expr& part) {
    if (const std::optional<Combination> parts = as_combination(part))
      return combine(parts->high, parts->low, parts->radix);
    const std::optional<Size> radix = radix_of(part);
    if (!radix) return part;
    return part.op() == Op::Div ? high(part.arg(0), *radix) : low(part.arg(0), *radix);
  });
}

Expr Indices::concrete(const Expr& root, const SizeValues& sizes) const {
  return rewrite(root, [&](const Expr& part) {
    if (const std::optional<Size> radix = as_radix(part)) return radix->with(sizes).expr();
    return part.op() == Op::Var && sizes.contains(part.name()) ? sizes.at(part.name()).expr() : part;
  });
}

}  // namespace lw::rise
