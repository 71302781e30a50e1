#include "measure/rig.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "measure/answer.h"
#include "measure/machine_state.h"

namespace lw {
namespace {

using Clock = std::chrono::steady_clock;

/// A sample this long is not swayed by the clock, or by the other kernel's traces in the caches.
constexpr std::chrono::microseconds kShortestSample(300);
/// For this long, a sample during which another process took a core is made again.
constexpr std::chrono::milliseconds kRetryWindow(8);

Array poisoned_bytes(size_t bytes) {
  Array array(DType::U8, {static_cast<int64_t>(bytes)}, allocate(bytes));
  poison(array.data(), bytes);
  return array;
}

std::span<const std::byte> region_of(const Array& array) { return {array.data<std::byte>(), array.bytes()}; }

}  // namespace

Rig::Rig(const Computation& computation, std::vector<Array> arguments, lw_pool* pool, bool cold_weights)
    : arguments_(std::move(arguments)),
      pool_(pool),
      cold_weights_(cold_weights),
      workspace_(poisoned_bytes(0)) {
  for (const Tensor& tensor : computation.arguments()) roles_.push_back(tensor.role);
}

LoadedKernel Rig::load(const Kernel& kernel) {
  LoadedKernel loaded{.kernel = kernel};
  for (const size_t bytes : kernel.signature().prepared_bytes)
    loaded.prepared.push_back(poisoned_bytes(bytes));
  reserve_workspace(kernel);
  kernel.prepare(buffers_of(loaded), workspace_.data(), pool_);
  return loaded;
}

double Rig::run_afresh(const LoadedKernel& loaded) {
  const size_t workspace_bytes = reserve_workspace(loaded.kernel);
  poison(workspace_.data(), workspace_bytes);
  for (size_t argument = 0; argument < arguments_.size(); ++argument) {
    if (roles_[argument] == Role::Output) poison(arguments_[argument].data(), arguments_[argument].bytes());
  }
  wake(pool_);
  return timed_run(loaded.kernel, buffers_of(loaded));
}

double Rig::time(const LoadedKernel& loaded) {
  const Clock::time_point give_up = Clock::now() + kRetryWindow;
  double seconds = std::numeric_limits<double>::infinity();
  while (true) {
    wake(pool_);
    const long before = preemptions();
    seconds = std::min(seconds, sample(loaded));
    if (preemptions() == before || Clock::now() > give_up) return seconds;
  }
}

double Rig::sample(const LoadedKernel& loaded) {
  reserve_workspace(loaded.kernel);
  const std::vector<void*> buffers = buffers_of(loaded);
  std::vector<std::span<const std::byte>> weights;
  weights.reserve(loaded.prepared.size() + arguments_.size());
  for (const Array& prepared : loaded.prepared) weights.push_back(region_of(prepared));
  for (size_t argument = 0; argument < arguments_.size(); ++argument) {
    if (roles_[argument] == Role::Constant) weights.push_back(region_of(arguments_[argument]));
  }

  const Clock::time_point enough = Clock::now() + kShortestSample;
  double seconds = 0;
  int runs = 0;
  for (; runs == 0 || Clock::now() < enough; ++runs) {
    if (cold_weights_) flush_from_caches(weights, pool_);
    seconds += timed_run(loaded.kernel, buffers);
  }
  return seconds / runs;
}

size_t Rig::bytes() const {
  size_t bytes = workspace_.bytes();
  for (const Array& argument : arguments_) bytes += argument.bytes();
  return bytes;
}

std::vector<void*> Rig::buffers_of(const LoadedKernel& loaded) const {
  std::vector<void*> buffers;
  buffers.reserve(arguments_.size() + loaded.prepared.size());
  for (const Array& argument : arguments_) buffers.push_back(argument.data());
  for (const Array& prepared : loaded.prepared) buffers.push_back(prepared.data());
  return buffers;
}

size_t Rig::reserve_workspace(const Kernel& kernel) {
  const size_t bytes = kernel.signature().workspace_bytes(lw_pool_threads(pool_));
  if (bytes > workspace_.bytes()) workspace_ = poisoned_bytes(bytes);
  return bytes;
}

double Rig::timed_run(const Kernel& kernel, std::span<void* const> buffers) {
  const Clock::time_point start = Clock::now();
  kernel.run(buffers, workspace_.data(), pool_);
  // Never zero, however coarse the clock: times are divided by each other.
  return std::chrono::duration<double>(std::max(Clock::now() - start, Clock::duration(1))).count();
}

}  // namespace lw
