#pragma once

#include <algorithm>
#include <random>
#include <utility>

#include "loopwright/autotune/technique.h"
#include "support/base/error.h"

namespace loopwright::autotune {

/// A technique that hands each step to one of several others.
class Ensemble : public Technique {
 public:
  explicit Ensemble(std::vector<std::shared_ptr<Technique>> members) : members_(std::move(members)) {
    if (members_.empty() || std::ranges::count(members_, nullptr) > 0) {
      lw::fail("a combination of techniques needs at least one, and none may be null");
    }
  }

  void start(const History& history, std::uint64_t seed) override {
    std::mt19937_64 seeds(seed);
    for (const auto& member : members_) member->start(history, seeds());
  }

  Point propose() final {
    chosen_ = choose();
    return members_[chosen_]->propose();
  }

  void report(const Point& point, const Outcome& outcome) override {
    members_[chosen_]->report(point, outcome);
  }

 protected:
  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] std::size_t chosen() const { return chosen_; }

 private:
  /// The member that takes the next step.
  virtual std::size_t choose() = 0;

  std::vector<std::shared_ptr<Technique>> members_;
  std::size_t chosen_ = 0;
};

}  // namespace loopwright::autotune
