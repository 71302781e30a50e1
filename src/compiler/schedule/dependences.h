#pragma once

#include <memory>
#include <span>

#include "compiler/schedule/loop_tree.h"

namespace lw::inline schedule {

/// The pairs of iterations in one nest of the tree's root that must keep their order: an element is written
/// before it is read, and in a ring it is read before it is overwritten. Only recurrences, merged stages and
/// rings have any. It is slow, and errs toward dependences that cannot happen.
class Dependences {
 public:
  /// Of the nest that has this stage. The tree may change afterwards.
  Dependences(const LoopTree& tree, Symbol stage);
  Dependences(Dependences&&) noexcept;
  Dependences& operator=(Dependences&&) noexcept;
  ~Dependences();

  /// Why the nest's loops would break one; empty if they keep them all.
  [[nodiscard]] const std::string& fault() const;

  /// A pair's distance along a loop is its later iteration minus its earlier one. This is the least value of
  /// a sum of such distances, each written as its loop's variable, among the pairs that lie in all those
  /// loops and in the same iteration of each of `outer`. Nothing if there is no such pair.
  [[nodiscard]] std::optional<int64_t> least(const Expr& distance, std::span<const Symbol> outer) const;
  /// Whether one iteration of a loop depends on another, in the same iteration of each of `outer`.
  [[nodiscard]] bool carries(Symbol loop, std::span<const Symbol> outer) const;
  /// The same for an innermost loop, if it is cut wherever its stage's cases change.
  [[nodiscard]] bool carries_within_case(Symbol loop, std::span<const Symbol> outer) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether a stage's values or storage can make iterations depend on one another.
bool has_dependences(const LoopTree& tree, const Block& block);

}  // namespace lw::inline schedule
