#include "tuner/cost/model.h"

#include <algorithm>
#include <map>

namespace lw::cost {

std::vector<float> relative_throughputs(std::span<const Sample> samples) {
  std::map<std::size_t, double> best;
  for (const Sample& sample : samples) best[sample.task] = std::max(best[sample.task], sample.throughput);
  std::vector<float> shares;
  shares.reserve(samples.size());
  for (const Sample& sample : samples)
    shares.push_back(sample.throughput > 0 ? static_cast<float>(sample.throughput / best[sample.task]) : 0);
  return shares;
}

}  // namespace lw::cost
