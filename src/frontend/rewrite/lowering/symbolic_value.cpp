#include "frontend/rewrite/lowering/symbolic_value.h"

#include "support/base/error.h"

namespace lw::rise {

Symbolic Symbolic::lazily(const Type& type, const std::function<Expr(const Path&)>& number,
                          const Path& path) {
  if (type.parts().empty()) return number(path);
  return of([=](const Expr& step) {
    Path longer = path;
    longer.push_back(step);
    return lazily(type.is(Type::Kind::Pair) && step == 1 ? type.parts().back() : type.parts().front(), number,
                  longer);
  });
}

Expr Symbolic::follow(const Path& path) const {
  Symbolic part = *this;
  for (const Expr& step : path) part = part.at(step);
  return part.number();
}

Symbolic::Path Leaf::path(std::span<const Expr> indices) const {
  Symbolic::Path steps;
  steps.reserve(sides.size());
  auto next = indices.begin();
  for (const std::optional<int>& side : sides) steps.push_back(side ? Expr(*side) : *next++);
  return steps;
}

std::optional<std::vector<Expr>> Leaf::indices(const Symbolic::Path& path) const {
  if (path.size() != sides.size()) return std::nullopt;
  std::vector<Expr> found;
  for (size_t i = 0; i < path.size(); ++i) {
    const std::optional<int> side = sides[i];
    if (side && path[i] != *side) return std::nullopt;
    if (!side) found.push_back(path[i]);
  }
  return found;
}

std::vector<Leaf> leaves_of(const Type& type) {
  if (type.parts().empty()) return {{.type = type}};
  std::vector<Leaf> all;
  for (int side = 0; side < std::ssize(type.parts()); ++side) {
    for (Leaf& leaf : leaves_of(type.parts()[side])) {
      leaf.sides.insert(leaf.sides.begin(), type.has_elements() ? std::nullopt : std::optional(side));
      if (type.has_elements()) leaf.lengths.insert(leaf.lengths.begin(), type.length());
      all.push_back(std::move(leaf));
    }
  }
  return all;
}

Symbolic in_tensors(const Type& type, std::vector<Symbol> tensors, std::vector<std::vector<Expr>> first) {
  return Symbolic::lazily(type, [leaves = leaves_of(type), tensors = std::move(tensors),
                                 first = std::move(first)](const Symbolic::Path& path) {
    for (size_t i = 0; i < leaves.size(); ++i) {
      std::optional<std::vector<Expr>> indices = leaves[i].indices(path);
      if (!indices) continue;
      indices->insert(indices->begin(), first[i].begin(), first[i].end());
      Expr load = Expr::load(tensors[i], leaves[i].dtype(), std::move(*indices));
      // It is in range by its type, which the bounds check cannot see through memory.
      if (leaves[i].type.is(Type::Kind::Index))
        load = minimum(maximum(load, 0), (leaves[i].type.length() - 1).expr());
      return load;
    }
    internal_error("a path leads to no number");
  });
}

}  // namespace lw::rise
