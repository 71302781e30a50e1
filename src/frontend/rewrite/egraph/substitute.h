#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "frontend/rewrite/egraph/egraph.h"

namespace lw::rise {

/// Moves terms from under some binders to under others. It copies a class's smallest term, and so loses
/// equalities that rules must find again; but a class whose variables stay as they are is shared whole.
class Substitution {
 public:
  /// `values` replace the innermost variables, by index. They lie under `depth` new binders, and so will
  /// the result. A variable with no value must not occur.
  Substitution(EGraph& graph, std::vector<std::optional<ClassId>> values, size_t depth);

  /// `binders` lie between the term and those that are replaced.
  ClassId apply(ClassId id, size_t binders = 0);

 private:
  ClassId replacement(const Label& old, size_t binders);

  EGraph& graph_;
  std::vector<std::optional<ClassId>> values_;
  size_t depth_;
  Variables unchanged_ = 0;
  std::unordered_map<std::uint64_t, ClassId> done_;
};

}  // namespace lw::rise
