#include "tools/autotune/tuner/time_limit.h"

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

namespace loopwright::autotune {

std::optional<Outcome> call_within(Seconds limit, std::shared_ptr<const CostFunction> cost,
                                   const Configuration& configuration) {
  // The clock's nanoseconds overflow after three centuries.
  constexpr Seconds kLongestWait = std::chrono::years(100);

  std::packaged_task<Outcome()> call(
      [cost = std::move(cost), configuration] { return (*cost)(configuration); });
  std::future<Outcome> outcome = call.get_future();
  std::thread thread(std::move(call));
  if (outcome.wait_for(std::min(limit, kLongestWait)) == std::future_status::timeout) {
    thread.detach();
    return {};
  }
  thread.join();
  return outcome.get();
}

}  // namespace loopwright::autotune
