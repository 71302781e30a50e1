#include "tools/autotune/techniques/techniques.h"
#include "tools/autotune/techniques/visited.h"

namespace loopwright::autotune {
namespace {

class Exhaustive final : public Technique {
 public:
  void start(const History& history, std::uint64_t) override {
    space_ = history.space;
    visited_ = std::make_unique<Visited>(history);
    next_ = 0;
  }

  Point propose() override {
    visited_->catch_up();
    while (Count(next_) < space_.size()) {
      if (Point point = space_.at(next_++); !visited_->contains(point)) return point;
    }
    return space_.at(0);
  }

  void report(const Point&, const Outcome&) override {}

 private:
  Space space_;
  std::unique_ptr<Visited> visited_;
  std::uint64_t next_ = 0;
};

}  // namespace

std::unique_ptr<Technique> exhaustive() { return std::make_unique<Exhaustive>(); }

}  // namespace loopwright::autotune
