#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/space/progression.h"

namespace lw::space {

/// Positions in a parameter's range that all lead to one node of the next layer.
struct Branch {
  Progression positions;
  std::uint32_t child = 0;

  friend bool operator==(const Branch&, const Branch&) = default;
};

/// The nodes at one depth of a tree, each with its branches in ascending order of position.
class Layer {
 public:
  [[nodiscard]] std::uint32_t nodes() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
  [[nodiscard]] const std::vector<Branch>& branches() const { return branches_; }
  [[nodiscard]] std::span<const Branch> branches_of(std::uint32_t node) const {
    return std::span(branches_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
  }

  /// Adds to the node under construction.
  void add(const Branch& branch) {
    if (branches_.size() == starts_.back() || !extend(branches_.back(), branch)) branches_.push_back(branch);
  }
  void finish_node() { starts_.push_back(static_cast<std::uint32_t>(branches_.size())); }
  void drop_last_node() {
    starts_.pop_back();
    branches_.resize(starts_.back());
  }

 private:
  static bool extend(Branch& branch, const Branch& next) {
    Progression& run = branch.positions;
    const std::int64_t gap = next.positions.first - run.last();
    if (branch.child != next.child || (run.size > 1 && run.step != gap) ||
        (next.positions.size > 1 && next.positions.step != gap)) {
      return false;
    }
    run = {run.first, gap, run.size + next.positions.size};
    return true;
  }

  std::vector<Branch> branches_;
  std::vector<std::uint32_t> starts_{0};
};

}  // namespace lw::space
