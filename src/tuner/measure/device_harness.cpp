#include <algorithm>
#include <map>
#include <utility>

#include "compiler/codegen/gpu/device_calls.h"
#include "tuner/measure/answer.h"
#include "tuner/measure/effort.h"
#include "tuner/measure/harness.h"

namespace lw::measure {
namespace {

using Calls = std::vector<std::pair<codegen::GpuKernel, codegen::DeviceCall>>;
using Part = codegen::DeviceCalls::Part;

/// A sample makes enough calls for this many points on each multiprocessor: a few hundred microseconds,
/// beside which starting the device counts for little.
constexpr double kPointsInSample = 1e7;
constexpr double kMostCallsInSample = 64;
/// These need copies of the weights, but start while the cache is being cleared.
constexpr double kMostColdCallsInSample = 12;
constexpr double kMostCopiedBytes = 256 << 20;
constexpr double kClockSeconds = 1e-9;

/// Each call of a sample has its own copy of what must be cold.
struct Copies {
  std::shared_ptr<driver::Buffer> buffer;
  size_t stride = 0;

  [[nodiscard]] codegen::DevicePlace place(size_t call) const {
    return {buffer.get(), static_cast<int64_t>(call * stride)};
  }
};

/// The harnesses of a device share one.
std::shared_ptr<driver::Buffer> evictor_of(const Target& target) {
  static std::map<std::string, std::weak_ptr<driver::Buffer>> known;
  std::shared_ptr<driver::Buffer> evictor = known[target.name()].lock();
  if (!evictor) known[target.name()] = evictor = codegen::device_of(target).allocate(2 * target.l3_bytes);
  return evictor;
}

class DeviceHarness final : public Harness {
 public:
  DeviceHarness(const Computation& computation, std::vector<Array> given, const Target& target,
                bool cold_weights, std::function<void(const std::string&)> abandon)
      : Harness(computation, std::move(given)),
        device_(codegen::device_of(target)),
        abandon_(std::move(abandon)) {
    const double wanted =
        kPointsInSample * static_cast<double>(target.gpu->multiprocessors) / (1 + points_in(computation));
    const double affordable = kMostCopiedBytes / static_cast<double>(1 + bytes());
    calls_ = static_cast<size_t>(std::clamp(cold_weights ? std::min(wanted, affordable) : wanted, 1.0,
                                            cold_weights ? kMostColdCallsInSample : kMostCallsInSample));
    if (cold_weights) evictor_ = evictor_of(target);
    for (const Array& argument : arguments()) {
      const bool is_weight = role_of(on_device_.size()) == Role::Constant;
      const Copies& copies = on_device_.emplace_back(allocate(argument.bytes(), is_weight));
      for (size_t call = 0; call < (copies.stride > 0 ? calls_ : 1); ++call)
        copies.buffer->upload({argument.data<std::byte>(), argument.bytes()}, call * copies.stride);
    }
  }

  std::unique_ptr<LoadedKernel> load(const codegen::AnyKernel& kernel) override;

 private:
  friend class DeviceKernel;

  [[nodiscard]] Copies allocate(size_t bytes, bool is_weight) const {
    codegen::DeviceLayout layout;
    layout.add(bytes);
    const size_t stride = is_weight && evictor_ ? layout.bytes() : 0;
    Copies copies{device_.allocate(std::max(bytes, stride * calls_)), stride};
    copies.buffer->fill(kPoisonByte);
    return copies;
  }

  /// Throws Error for an index out of range.
  double run(codegen::DeviceCalls& calls) const {
    try {
      const double seconds = calls.run();
      if (const std::optional<codegen::DeviceCalls::Failure> failure = calls.take_failure())
        fail("{}", codegen::describe(failure->fault));
      return std::max(seconds, kClockSeconds);
    } catch (const driver::Fault& fault) {
      abandon_(fault.what());
      throw;
    }
  }

  driver::Device& device_;
  std::function<void(const std::string&)> abandon_;
  /// In a sample.
  size_t calls_ = 1;
  /// Filling it clears the device's cache. Null if the weights are warm.
  std::shared_ptr<driver::Buffer> evictor_;
  std::vector<Copies> on_device_;
};

class DeviceKernel final : public LoadedKernel {
 public:
  DeviceKernel(const codegen::AnyKernel& kernel, const DeviceHarness& harness, std::vector<Copies> prepared)
      : LoadedKernel(kernel),
        harness_(harness),
        prepared_(std::move(prepared)),
        workspace_(harness.allocate(codegen::signature_of(kernel).workspace_bytes(1), false)),
        once_(harness.device_, Part::Run, calls(1)),
        sample_(harness.device_, Part::Run, calls(harness.calls_)) {}

  void prepare() {
    codegen::DeviceCalls preparing(harness_.device_, Part::Prepare,
                                   calls(harness_.evictor_ ? harness_.calls_ : 1));
    harness_.run(preparing);
  }

  /// Some drivers finish compiling on the first launch.
  void warm_up() { harness_.run(once_); }

  [[nodiscard]] std::unique_ptr<LoadedKernel> lend_to(const codegen::AnyKernel& other) const override {
    auto loaded = std::make_unique<DeviceKernel>(other, harness_, prepared_);
    loaded->warm_up();
    return loaded;
  }

  double run_afresh() override {
    workspace_.buffer->fill(kPoisonByte);
    for_each_output([](driver::Buffer& buffer, const Array&) { buffer.fill(kPoisonByte); });
    const double seconds = harness_.run(once_);
    for_each_output([](driver::Buffer& buffer, const Array& array) {
      buffer.download({array.data<std::byte>(), array.bytes()});
    });
    return seconds;
  }

  double time() override {
    // The first replay also sends the launches to the device.
    if (!std::exchange(is_sampled_, true) && harness_.calls_ > 1) harness_.run(sample_);
    if (harness_.evictor_) harness_.evictor_->fill({});
    return harness_.run(harness_.calls_ > 1 ? sample_ : once_) / static_cast<double>(harness_.calls_);
  }

 private:
  [[nodiscard]] Calls calls(size_t count) const {
    Calls all(count, {std::get<codegen::GpuKernel>(kernel()), {.workspace = workspace_.place(0)}});
    for (size_t call = 0; call < count; ++call) {
      for (const std::vector<Copies>* buffers : {&harness_.on_device_, &prepared_}) {
        for (const Copies& copies : *buffers) all[call].second.buffers.push_back(copies.place(call));
      }
    }
    return all;
  }

  void for_each_output(void (*action)(driver::Buffer&, const Array&)) const {
    for (size_t argument = 0; argument < harness_.on_device_.size(); ++argument) {
      if (harness_.role_of(argument) == Role::Output)
        action(*harness_.on_device_[argument].buffer, harness_.arguments()[argument]);
    }
  }

  const DeviceHarness& harness_;
  std::vector<Copies> prepared_;
  Copies workspace_;
  codegen::DeviceCalls once_;
  codegen::DeviceCalls sample_;
  bool is_sampled_ = false;
};

std::unique_ptr<LoadedKernel> DeviceHarness::load(const codegen::AnyKernel& kernel) {
  std::vector<Copies> prepared;
  for (const size_t bytes : codegen::signature_of(kernel).prepared_bytes)
    prepared.push_back(allocate(bytes, true));
  auto loaded = std::make_unique<DeviceKernel>(kernel, *this, std::move(prepared));
  loaded->prepare();
  loaded->warm_up();
  return loaded;
}

}  // namespace

std::unique_ptr<Harness> make_device_harness(const Computation& computation, std::vector<Array> arguments,
                                             const Target& target, bool cold_weights,
                                             std::function<void(const std::string&)> abandon) {
  return std::make_unique<DeviceHarness>(computation, std::move(arguments), target, cold_weights,
                                         std::move(abandon));
}

}  // namespace lw::measure
