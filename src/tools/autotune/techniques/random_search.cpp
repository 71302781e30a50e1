#include "tools/autotune/techniques/techniques.h"

namespace loopwright::autotune {
namespace {

class RandomSearch final : public Technique {
 public:
  void start(const History& history, std::uint64_t seed) override {
    space_ = history.space;
    random_.seed(seed);
  }

  Point propose() override { return space_.sample(random_); }
  void report(const Point&, const Outcome&) override {}

 private:
  Space space_;
  std::mt19937_64 random_;
};

}  // namespace

std::unique_ptr<Technique> random_search() { return std::make_unique<RandomSearch>(); }

}  // namespace loopwright::autotune
