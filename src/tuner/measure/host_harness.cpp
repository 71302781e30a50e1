#include <algorithm>
#include <chrono>
#include <limits>

#include "tuner/measure/answer.h"
#include "tuner/measure/harness.h"
#include "tuner/measure/machine_state.h"

namespace lw::measure {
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

/// All kernels use one workspace too.
class HostHarness final : public Harness {
 public:
  HostHarness(const Computation& computation, std::vector<Array> arguments, lw_pool* pool, bool cold_weights,
              bool produced_inputs)
      : Harness(computation, std::move(arguments)),
        pool_(pool),
        cold_weights_(cold_weights),
        produced_inputs_(produced_inputs) {}

  std::unique_ptr<LoadedKernel> load(const codegen::AnyKernel& kernel) override;

  [[nodiscard]] size_t bytes() const override { return Harness::bytes() + workspace_.bytes(); }

  double run_afresh(const codegen::Kernel& kernel, std::span<const Array> prepared) {
    const size_t workspace_bytes = reserve_workspace(kernel);
    poison(workspace_.data(), workspace_bytes);
    for (size_t argument = 0; argument < arguments().size(); ++argument) {
      if (role_of(argument) == Role::Output)
        poison(arguments()[argument].data(), arguments()[argument].bytes());
    }
    wake(pool_);
    return timed_run(kernel, buffers_with(prepared));
  }

  double time(const codegen::Kernel& kernel, std::span<const Array> prepared) {
    const Clock::time_point give_up = Clock::now() + kRetryWindow;
    double seconds = std::numeric_limits<double>::infinity();
    while (true) {
      wake(pool_);
      const long before = preemptions();
      seconds = std::min(seconds, sample(kernel, prepared));
      if (preemptions() == before || Clock::now() > give_up) return seconds;
    }
  }

 private:
  double sample(const codegen::Kernel& kernel, std::span<const Array> prepared) {
    reserve_workspace(kernel);
    const std::vector<void*> buffers = buffers_with(prepared);
    std::vector<std::span<const std::byte>> weights;
    weights.reserve(buffers.size());
    for (const Array& buffer : prepared) weights.push_back(region_of(buffer));
    for (size_t argument = 0; argument < arguments().size(); ++argument) {
      if (role_of(argument) == Role::Constant) weights.push_back(region_of(arguments()[argument]));
    }

    const Clock::time_point enough = Clock::now() + kShortestSample;
    double seconds = 0;
    int runs = 0;
    for (; runs == 0 || Clock::now() < enough; ++runs) {
      if (cold_weights_) flush_from_caches(weights, pool_);
      for (size_t argument = 0; produced_inputs_ && argument < arguments().size(); ++argument) {
        const Array& array = arguments()[argument];
        if (role_of(argument) == Role::Input) hand_over({array.data<std::byte>(), array.bytes()}, pool_);
      }
      seconds += timed_run(kernel, buffers);
    }
    return seconds / runs;
  }

  [[nodiscard]] std::vector<void*> buffers_with(std::span<const Array> prepared) const {
    std::vector<void*> buffers;
    buffers.reserve(arguments().size() + prepared.size());
    for (const Array& argument : arguments()) buffers.push_back(argument.data());
    for (const Array& buffer : prepared) buffers.push_back(buffer.data());
    return buffers;
  }

  /// Returns the bytes that the kernel uses.
  size_t reserve_workspace(const codegen::Kernel& kernel) {
    const size_t bytes = kernel.signature().workspace_bytes(lw_pool_threads(pool_));
    if (bytes > workspace_.bytes()) workspace_ = poisoned_bytes(bytes);
    return bytes;
  }

  double timed_run(const codegen::Kernel& kernel, std::span<void* const> buffers) {
    const Clock::time_point start = Clock::now();
    kernel.run(buffers, workspace_.data(), pool_);
    // Never zero, however coarse the clock: times are divided by each other.
    return std::chrono::duration<double>(std::max(Clock::now() - start, Clock::duration(1))).count();
  }

  lw_pool* pool_;
  bool cold_weights_;
  bool produced_inputs_;
  Array workspace_ = poisoned_bytes(0);
};

class HostKernel final : public LoadedKernel {
 public:
  HostKernel(const codegen::AnyKernel& kernel, HostHarness& harness, std::vector<Array> prepared)
      : LoadedKernel(kernel), harness_(harness), prepared_(std::move(prepared)) {}

  [[nodiscard]] std::unique_ptr<LoadedKernel> lend_to(const codegen::AnyKernel& other) const override {
    return std::make_unique<HostKernel>(other, harness_, prepared_);
  }
  double run_afresh() override { return harness_.run_afresh(std::get<codegen::Kernel>(kernel()), prepared_); }
  double time() override { return harness_.time(std::get<codegen::Kernel>(kernel()), prepared_); }

 private:
  HostHarness& harness_;
  std::vector<Array> prepared_;
};

std::unique_ptr<LoadedKernel> HostHarness::load(const codegen::AnyKernel& kernel) {
  const auto& code = std::get<codegen::Kernel>(kernel);
  std::vector<Array> prepared;
  for (const size_t bytes : code.signature().prepared_bytes) prepared.push_back(poisoned_bytes(bytes));
  reserve_workspace(code);
  code.prepare(buffers_with(prepared), workspace_.data(), pool_);
  return std::make_unique<HostKernel>(kernel, *this, std::move(prepared));
}

}  // namespace

std::unique_ptr<Harness> make_host_harness(const Computation& computation, std::vector<Array> arguments,
                                           lw_pool* pool, bool cold_weights, bool produced_inputs) {
  return std::make_unique<HostHarness>(computation, std::move(arguments), pool, cold_weights,
                                       produced_inputs);
}

}  // namespace lw::measure
