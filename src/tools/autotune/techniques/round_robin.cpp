#include "tools/autotune/techniques/ensemble.h"

namespace loopwright::autotune {
namespace {

class RoundRobin final : public Ensemble {
 public:
  using Ensemble::Ensemble;

  void start(const History& history, std::uint64_t seed) override {
    Ensemble::start(history, seed);
    turn_ = 0;
  }

 private:
  std::size_t choose() override { return turn_++ % size(); }

  std::size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Technique> round_robin(std::vector<std::shared_ptr<Technique>> techniques) {
  return std::make_unique<RoundRobin>(std::move(techniques));
}

}  // namespace loopwright::autotune
