#include <cmath>
#include <deque>
#include <limits>

#include "tools/autotune/techniques/ensemble.h"

namespace loopwright::autotune {
namespace {

/// A member's uses within the window.
class Arm {
 public:
  void add_newest(bool gained) {
    ++uses_;
    if (!gained) return;
    ++gains_;
    area_ += uses_;
  }

  void drop_oldest(bool gained) {
    --uses_;
    area_ -= gains_;
    if (gained) --gains_;
  }

  [[nodiscard]] double score(double exploration, double all_uses) const {
    if (uses_ == 0) return std::numeric_limits<double>::infinity();
    return 2 * area_ / (uses_ * (uses_ + 1)) + exploration * std::sqrt(2 * std::log2(all_uses) / uses_);
  }

 private:
  double uses_ = 0;
  double gains_ = 0;
  /// The sum of the ranks, oldest first, of the uses that found a new best.
  double area_ = 0;
};

class AucBandit final : public Ensemble {
 public:
  AucBandit(std::vector<std::shared_ptr<Technique>> members, double exploration, std::size_t window)
      : Ensemble(std::move(members)), exploration_(exploration), window_(window) {}

  void start(const History& history, std::uint64_t seed) override {
    Ensemble::start(history, seed);
    history_ = &history;
    arms_.assign(size(), {});
    uses_.clear();
  }

  void report(const Point& point, const Outcome& outcome) override {
    Ensemble::report(point, outcome);
    const bool gained = history_->improvements.size() > improvements_before_;
    uses_.push_back({chosen(), gained});
    arms_[chosen()].add_newest(gained);
    if (uses_.size() > window_) {
      arms_[uses_.front().arm].drop_oldest(uses_.front().gained);
      uses_.pop_front();
    }
  }

 private:
  struct Use {
    std::size_t arm;
    bool gained;
  };

  std::size_t choose() override {
    improvements_before_ = history_->improvements.size();
    const auto score = [&](const Arm& arm) {
      return arm.score(exploration_, static_cast<double>(uses_.size()));
    };
    return std::ranges::max_element(arms_, {}, score) - arms_.begin();
  }

  double exploration_;
  std::size_t window_;
  const History* history_ = nullptr;
  std::size_t improvements_before_ = 0;
  std::vector<Arm> arms_;
  std::deque<Use> uses_;
};

}  // namespace

std::unique_ptr<Technique> auc_bandit(std::vector<std::shared_ptr<Technique>> techniques, double exploration,
                                      int window) {
  if (!std::isfinite(exploration) || exploration < 0) {
    lw::fail("the bandit's exploration must be 0 or more, not {}", exploration);
  }
  if (window < 1) lw::fail("the bandit's window must be at least 1 step, not {}", window);
  return std::make_unique<AucBandit>(std::move(techniques), exploration, window);
}

}  // namespace loopwright::autotune
