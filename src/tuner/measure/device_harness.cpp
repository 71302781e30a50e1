#include <algorithm>
#include <map>
#include <utility>

#include "codegen/gpu/device_calls.h"
#include "measure/answer.h"
#include "measure/effort.h"
#include "measure/rig.h"

namespace lw {
namespace {

using Calls = std::vector<std::pair<GpuKernel, DeviceCall>>;
using Part = DeviceCalls::Part;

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

  [[nodiscard]] DevicePlace place(size_t call) const {
    return {buffer.get(), static_cast<int64_t>(call * stride)};
  }
};

/// The rigs of a device share one.
std::shared_ptr<driver::Buffer> evictor_of(const Target& target) {
  static std::map<std::string, std::weak_ptr<driver::Buffer>> known;
  std::shared_ptr<driver::Buffer> evictor = known[target.name()].lock();
  if (!evictor) known[target.name()] = evictor = device_of(target).allocate(2 * target.l3_bytes);
  return evictor;
}

class DeviceRig final : public Rig {
 public:
  DeviceRig(const Computation& computation, std::vector<Array> given, const Target& target, bool cold_weights,
            std::function<void(const std::string&)> abandon)
      : Rig(computation, std::move(given)), device_(device_of(target)), abandon_(std::move(abandon)) {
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

  std::unique_ptr<LoadedKernel> load(const AnyKernel& kernel) override;

 private:
  friend class DeviceKernel;

  [[nodiscard]] Copies allocate(size_t bytes, bool is_weight) const {
    DeviceLayout layout;
    layout.add(bytes);
    const size_t stride = is_weight && evictor_ ? layout.bytes() : 0;
    Copies copies{device_.allocate(std::max(bytes, stride * calls_)), stride};
    copies.buffer->fill(kPoisonByte);
    return copies;
  }

  /// Throws Error for an index out of range.
  double run(DeviceCalls& calls) const {
    try {
      const double seconds = calls.run();
      if (const std::optional<DeviceCalls::Failure> failure = calls.take_failure())
        fail("{}", describe(failure->fault));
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
  DeviceKernel(const AnyKernel& kernel, const DeviceRig& rig, std::vector<Copies> prepared)
      : LoadedKernel(kernel),
        rig_(rig),
        prepared_(std::move(prepared)),
        workspace_(rig.allocate(signature_of(kernel).workspace_bytes(1), false)),
        once_(rig.device_, Part::Run, calls(1)),
        sample_(rig.device_, Part::Run, calls(rig.calls_)) {}

  void prepare() {
    DeviceCalls preparing(rig_.device_, Part::Prepare, calls(rig_.evictor_ ? rig_.calls_ : 1));
    rig_.run(preparing);
  }

  /// Some drivers finish compiling on the first launch.
  void warm_up() { rig_.run(once_); }

  [[nodiscard]] std::unique_ptr<LoadedKernel> lend_to(const AnyKernel& other) const override {
    auto loaded = std::make_unique<DeviceKernel>(other, rig_, prepared_);
    loaded->warm_up();
    return loaded;
  }

  double run_afresh() override {
    workspace_.buffer->fill(kPoisonByte);
    for_each_output([](driver::Buffer& buffer, const Array&) { buffer.fill(kPoisonByte); });
    const double seconds = rig_.run(once_);
    for_each_output([](driver::Buffer& buffer, const Array& array) {
      buffer.download({array.data<std::byte>(), array.bytes()});
    });
    return seconds;
  }

  double time() override {
    // The first replay also sends the launches to the device.
    if (!std::exchange(is_sampled_, true) && rig_.calls_ > 1) rig_.run(sample_);
    if (rig_.evictor_) rig_.evictor_->fill({});
    return rig_.run(rig_.calls_ > 1 ? sample_ : once_) / static_cast<double>(rig_.calls_);
  }

 private:
  [[nodiscard]] Calls calls(size_t count) const {
    Calls all(count, {std::get<GpuKernel>(kernel()), {.workspace = workspace_.place(0)}});
    for (size_t call = 0; call < count; ++call) {
      for (const std::vector<Copies>* buffers : {&rig_.on_device_, &prepared_}) {
        for (const Copies& copies : *buffers) all[call].second.buffers.push_back(copies.place(call));
      }
    }
    return all;
  }

  void for_each_output(void (*action)(driver::Buffer&, const Array&)) const {
    for (size_t argument = 0; argument < rig_.on_device_.size(); ++argument) {
      if (rig_.role_of(argument) == Role::Output)
        action(*rig_.on_device_[argument].buffer, rig_.arguments()[argument]);
    }
  }

  const DeviceRig& rig_;
  std::vector<Copies> prepared_;
  Copies workspace_;
  DeviceCalls once_;
  DeviceCalls sample_;
  bool is_sampled_ = false;
};

std::unique_ptr<LoadedKernel> DeviceRig::load(const AnyKernel& kernel) {
  std::vector<Copies> prepared;
  for (const size_t bytes : signature_of(kernel).prepared_bytes) prepared.push_back(allocate(bytes, true));
  auto loaded = std::make_unique<DeviceKernel>(kernel, *this, std::move(prepared));
  loaded->prepare();
  loaded->warm_up();
  return loaded;
}

}  // namespace

std::unique_ptr<Rig> make_device_rig(const Computation& computation, std::vector<Array> arguments,
                                     const Target& target, bool cold_weights,
                                     std::function<void(const std::string&)> abandon) {
  return std::make_unique<DeviceRig>(computation, std::move(arguments), target, cold_weights,
                                     std::move(abandon));
}

}  // namespace lw
