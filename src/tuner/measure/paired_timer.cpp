#include "tuner/measure/paired_timer.h"

#include <utility>

#include "support/base/median.h"

namespace lw::measure {

PairedTimer::PairedTimer(Run incumbent, Run candidate)
    : incumbent_(std::move(incumbent)), candidate_(std::move(candidate)) {}

void PairedTimer::add_round() {
  const bool incumbent_first = rounds_++ % 2 == 0;
  const std::vector<double> first = incumbent_first ? incumbent_() : candidate_();
  const std::vector<double> second = incumbent_first ? candidate_() : incumbent_();
  parts_.resize(first.size());
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const double theirs = (incumbent_first ? first : second)[part];
    const double own = (incumbent_first ? second : first)[part];
    parts_[part].incumbent_times.push_back(theirs);
    // A part may be too short for the clock.
    parts_[part].speedups.push_back(theirs > 0 && own > 0 ? theirs / own : 1);
  }
}

double PairedTimer::incumbent_time(std::size_t part) const { return median(parts_[part].incumbent_times); }

double PairedTimer::candidate_time(std::size_t part) const {
  return incumbent_time(part) / median(speedups(part));
}

}  // namespace lw::measure
