#include "compiler/cycles/work.h"

#include <algorithm>

namespace lw::cycles {

Work& Work::add(const Work& other, double times) {
  for (double Work::* count :
       {&Work::arithmetic, &Work::loads, &Work::stores, &Work::divisions, &Work::exponentials, &Work::calls})
    this->*count += times * (other.*count);
  return *this;
}

double Work::instructions() const {
  constexpr double kInstructionsOfExponential = 16;
  return arithmetic + loads + stores + divisions + (kInstructionsOfExponential * exponentials) + calls;
}

double cycles_for(const Work& work, const Target& target) {
  // The units never overlap perfectly, so of two loops with the same bottleneck the shorter one wins.
  constexpr double kExposedShare = 0.1;
  const Costs& costs = target.costs;
  const double computing = (work.arithmetic / costs.issue_width) + (work.divisions * costs.division) +
                           (work.exponentials * costs.exponential) + (work.calls * costs.call);
  const double moving = std::max(work.loads, 2 * work.stores) / costs.issue_width;
  return std::max(computing, moving) + (kExposedShare * std::min(computing, moving));
}

}  // namespace lw::cycles
