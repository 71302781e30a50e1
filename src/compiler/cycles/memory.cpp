#include "compiler/cycles/memory.h"

#include <algorithm>
#include <cmath>

#include "support/runtime/memory.h"

namespace lw::cycles {
namespace {

/// Conflicts start to evict lines long before a cache is full, and some survive long after.
double miss_rate(double distance, std::int64_t capacity) {
  return std::clamp(((distance / static_cast<double>(capacity)) - 0.5) / 0.8, 0.0, 1.0);
}

}  // namespace

Traffic& Traffic::add(const Traffic& other, double times) {
  hidden += times * other.hidden;
  far += times * other.far;
  return *this;
}

Traffic traffic_of_reused_byte(double distance, const Target& target) {
  const Costs& costs = target.costs;
  // The last level is shared with the other threads, and with whatever else the machine runs.
  const double evicted = std::min(distance * target.threads / static_cast<double>(target.l3_bytes), 1.0);
  const double beyond_l2 = std::lerp(1 / costs.l3_bytes, 1 / costs.memory_bytes, evicted * evicted);
  return {miss_rate(distance, target.l1_bytes) / costs.l2_bytes,
          miss_rate(distance, target.l2_bytes) * beyond_l2};
}

double cycles_per_handed_over_byte(double tensor_bytes, bool stays_with_thread, const Target& target) {
  const Costs& costs = target.costs;
  const double in_caches = 1 / (stays_with_thread ? costs.l3_bytes : costs.handed_over_bytes);
  // Of a larger tensor, only the end is still in the core that wrote it.
  return std::lerp(in_caches, 1 / costs.memory_bytes,
                   miss_rate(tensor_bytes / target.threads, 2 * target.l2_bytes));
}

double cycles_per_byte_in_runs(double run_bytes, double pitch, double rate, const Target& target) {
  constexpr double kPageBytes = 4096;
  const double fetched = std::min(std::ceil(run_bytes / LW_ALIGNMENT) * LW_ALIGNMENT, pitch);
  return ((fetched * rate) + (target.costs.page * std::min(pitch - run_bytes, kPageBytes) / kPageBytes)) /
         run_bytes;
}

double side_by_side(double a, double b) { return std::sqrt(std::hypot(a * a, b * b)); }

double overlapped(double computing, const Traffic& traffic, const Target& target) {
  const double exposed = target.costs.exposed_share * traffic.far;
  return side_by_side(computing, traffic.hidden + traffic.far - exposed) + exposed;
}

}  // namespace lw::cycles
