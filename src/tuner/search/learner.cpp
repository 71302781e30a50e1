#include "tuner/search/learner.h"

#include <algorithm>
#include <map>

namespace lw::search {
namespace {

constexpr size_t kLeastNewSamples = 8;
/// The model is trained again when one sample in so many is new.
constexpr size_t kGrowthPeriod = 8;
/// Nothing can interrupt training, so it has to stay short however long the run.
constexpr size_t kMostSamples = 4096;

}  // namespace

void Learner::add(cost::Sample sample) {
  samples_.push_back(std::move(sample));
  ++unlearned_;
}

void Learner::refresh() {
  while (samples_.size() > kMostSamples) thin_out();
  if (unlearned_ < std::max(kLeastNewSamples, samples_.size() / kGrowthPeriod)) return;
  model_->train(samples_);
  unlearned_ = 0;
}

// The task that has most samples loses every other one of its slower half: the model must still know what is
// slow.
void Learner::thin_out() {
  std::map<size_t, std::vector<double>> throughputs;
  for (const cost::Sample& sample : samples_) throughputs[sample.task].push_back(sample.throughput);
  const size_t task =
      std::ranges::max_element(throughputs, {}, [](const auto& entry) { return entry.second.size(); })->first;
  std::vector<double>& own = throughputs[task];
  std::ranges::sort(own);
  const double median = own[own.size() / 2];
  size_t slow = 0;
  std::erase_if(samples_, [&](const cost::Sample& sample) {
    return sample.task == task && sample.throughput <= median && slow++ % 2 == 0;
  });
}

}  // namespace lw::search
