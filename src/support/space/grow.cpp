#include "support/space/grow.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "support/base/error.h"
#include "support/space/limits.h"
#include "support/space/sieve.h"

namespace lw::space {
namespace {

/// The nodes of a layer. Each is the positions that it remembers of some levels above.
class Prefixes {
 public:
  /// Without `may_repeat`, nothing is looked up.
  Prefixes(std::vector<size_t> levels, bool may_repeat)
      : levels_(std::move(levels)), may_repeat_(may_repeat) {}
  Prefixes(const Prefixes&) = delete;
  Prefixes& operator=(const Prefixes&) = delete;

  [[nodiscard]] const std::vector<size_t>& levels() const { return levels_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::span<const std::int64_t> operator[](std::uint32_t node) const {
    return std::span(positions_).subspan(node * levels_.size(), levels_.size());
  }

  std::uint32_t node_for(std::span<const std::int64_t> path) {
    for (const size_t level : levels_) positions_.push_back(path[level]);
    if (may_repeat_) {
      if (const auto [known, is_new] = nodes_.insert(size_); !is_new) {
        positions_.resize(size_ * levels_.size());
        return *known;
      }
    }
    return size_++;
  }

 private:
  struct ByPositions {
    const Prefixes* prefixes;

    size_t operator()(std::uint32_t node) const {
      const std::span<const std::int64_t> key = (*prefixes)[node];
      return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), key.size_bytes()});
    }
    bool operator()(std::uint32_t a, std::uint32_t b) const {
      return std::ranges::equal((*prefixes)[a], (*prefixes)[b]);
    }
  };

  std::vector<size_t> levels_;
  bool may_repeat_;
  std::uint32_t size_ = 0;
  std::vector<std::int64_t> positions_;
  std::unordered_set<std::uint32_t, ByPositions, ByPositions> nodes_{0, ByPositions{this}, ByPositions{this}};
};

class Grower {
 public:
  Grower(const std::vector<Parameter>& parameters, const Group& group)
      : parameters_(parameters), group_(group), path_(group.members.size()), values_(group.members.size()) {
    parents_->node_for(path_);
  }

  std::vector<Layer> grow() && {
    std::vector<Layer> layers;
    layers.reserve(path_.size());
    for (level_ = 0; level_ < path_.size(); ++level_) layers.push_back(grow_layer());
    return layers;
  }

 private:
  Layer grow_layer() {
    Sieve sieve(parameters_, group_, level_);
    const bool forgets = !std::ranges::includes(sieve.remembered(), parents_->levels());
    auto children = std::make_unique<Prefixes>(sieve.remembered(), forgets);
    const bool is_remembered = std::ranges::count(sieve.remembered(), level_) > 0;
    const bool takes_whole_runs = sieve.has_only_bounds() && !is_remembered;
    const std::vector<Candidates> candidates = candidates_of_each_parent(sieve);
    if (!takes_whole_runs) {
      // All at once, so that a layer that would take too long is refused before the work is done.
      double effort = 0;
      for (const Candidates& each : candidates) effort += each.effort(range());
      spend(effort);
    }

    Layer layer;
    for (std::uint32_t parent = 0; parent < parents_->size(); ++parent) {
      recall(parent);
      sieve.enter(values_);
      std::optional<std::uint32_t> child;
      const auto accept = [&](const Progression& positions) {
        path_[level_] = positions.first;
        if (is_remembered || !child) child = children->node_for(path_);
        layer.add({positions, *child});
        check_branches(static_cast<double>(layer.branches().size()));
      };
      for (const Progression& run : candidates[parent].positions(range())) {
        if (takes_whole_runs) {
          trim(run, sieve, accept);
        } else {
          sift(run, sieve, accept);
        }
      }
      layer.finish_node();
    }
    if (children->size() == 0) refuse_as_empty(sieve);
    branches_ += static_cast<double>(layer.branches().size());
    parents_ = std::move(children);
    return layer;
  }

  void sift(const Progression& run, Sieve& sieve, const auto& accept) {
    const std::optional<Progression>& interval = RangeAccess::progression(range());
    for (std::int64_t i = 0; i < run.size; ++i) {
      const std::int64_t position = run[i];
      values_[level_] = interval ? Value((*interval)[position]) : range()[position];
      if (sieve.passes(values_)) accept({position, 1, 1});
    }
  }

  /// Clues leave a bound's candidates all but exact, so mostly the ends alone need a test.
  void trim(const Progression& run, Sieve& sieve, const auto& accept) {
    const auto passes = [&](std::int64_t index) {
      values_[level_] = range()[run[index]];
      return sieve.passes(values_);
    };
    if (run.size < 3 || !passes(1) || !passes(run.size - 2)) {
      spend(static_cast<double>(run.size));
      return sift(run, sieve, accept);
    }
    const std::int64_t first = passes(0) ? 0 : 1;
    const std::int64_t end = passes(run.size - 1) ? run.size : run.size - 1;
    accept({run[first], run.step, end - first});
  }

  std::vector<Candidates> candidates_of_each_parent(const Sieve& sieve) {
    std::vector<Candidates> candidates;
    candidates.reserve(parents_->size());
    for (std::uint32_t parent = 0; parent < parents_->size(); ++parent) {
      recall(parent);
      candidates.push_back(sieve.candidates(values_));
    }
    return candidates;
  }

  void spend(double tests) {
    tests_ += tests;
    if (tests_ > kMaxTests)
      refuse(fmt::format("{:.3g} tests of constraints, more than the limit of 2^30", tests_));
  }

  [[noreturn]] void refuse_as_empty(Sieve& sieve) {
    for (std::uint32_t parent = 0; parent < parents_->size(); ++parent) {
      recall(parent);
      sieve.blame_clues(values_, range());
    }
    fail_as_empty(sieve.culprit());
  }

  void check_branches(double in_this_layer) const {
    if (branches_ + in_this_layer > kMaxBranches) refuse("more branches in its tree than the limit of 2^23");
  }

  [[noreturn]] void refuse(const std::string& need) const {
    lw::fail(
        "the space is too large: at the parameter '{}', the group tied to it needs {}; shorten the ranges, "
        "or "
        "write constraints as expressions such as 'N % X == 0' or 'X <= N', whose solutions are listed "
        "directly",
        parameters_[group_.members[level_]].name, need);
  }

  void recall(std::uint32_t parent) {
    const std::span<const std::int64_t> positions = (*parents_)[parent];
    for (size_t i = 0; i < positions.size(); ++i) {
      const size_t level = parents_->levels()[i];
      path_[level] = positions[i];
      values_[level] = parameters_[group_.members[level]].values[positions[i]];
    }
  }

  [[nodiscard]] const Range& range() const { return parameters_[group_.members[level_]].values; }

  const std::vector<Parameter>& parameters_;
  const Group& group_;
  size_t level_ = 0;
  std::unique_ptr<Prefixes> parents_ = std::make_unique<Prefixes>(std::vector<size_t>(), false);
  /// By level. Only this level's and the remembered ones are current.
  std::vector<std::int64_t> path_;
  std::vector<Value> values_;
  double tests_ = 0;
  double branches_ = 0;
};

}  // namespace

std::vector<Layer> grow_layers(const std::vector<Parameter>& parameters, const Group& group) {
  return Grower(parameters, group).grow();
}

}  // namespace lw::space
