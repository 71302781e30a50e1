#include <algorithm>
#include <map>
#include <numeric>

#include "session/engine/device_code.h"
#include "session/engine/engine.h"

namespace lw::engine {
namespace {

using Space = graph::Operand::Space;
using Part = codegen::DeviceCalls::Part;

// Starting a graph costs as much as a short kernel, so one that is timed repeats a short network, and is
// replayed a few times.
constexpr double kGraphSeconds = 5e-4;
constexpr double kMostRepeats = 50;
constexpr double kSampleSeconds = 2e-2;
constexpr double kMostReplays = 4;
/// Of a call's time between events, what is taken to be its own however slow the events seem.
constexpr double kLeastOwnShare = 0.2;

size_t bytes_of(const Tensor& tensor) {
  return static_cast<size_t>(tensor.footprint() * size_of(tensor.type));
}

/// One block of the device's memory holds the arena, the workspace, the inputs, the outputs, and what is
/// prepared from inputs.
class DeviceEngine final : public Engine {
 public:
  explicit DeviceEngine(const Executable& executable)
      : executable_(executable), plan_(executable.plan()), code_(*executable.device) {
    codegen::require_unforked();
    lay_out();
    memory_ = code_.device().allocate(layout_.bytes());
    // The gaps of an output are never written.
    memory_->fill({});
    std::vector<std::pair<codegen::GpuKernel, codegen::DeviceCall>> to_prepare;
    for (size_t call = 0; call < calls_.size(); ++call) {
      codegen::DeviceCall& places = calls_[call].second;
      places.workspace.buffer = memory_.get();
      for (codegen::DevicePlace& place : places.buffers)
        place.buffer = place.buffer != nullptr ? place.buffer : memory_.get();
      if (!prepares_from_inputs(executable, plan_.calls[call], calls_[call].first.signature())) continue;
      to_prepare.push_back(calls_[call]);
      prepared_calls_.push_back(call);
    }
    preparing_.emplace(code_.device(), Part::Prepare, to_prepare);
    running_.emplace(code_.device(), Part::Run, calls_);
  }

  [[nodiscard]] size_t scratch_bytes() const override { return layout_.bytes(); }

  void bind(std::span<const Array* const> inputs, std::span<const Array> outputs) override {
    codegen::require_unforked();
    for (const auto& [key, part] : parts_) {
      if (key.first == Space::Input)
        memory_->upload({inputs[key.second]->data<std::byte>(), part.bytes}, part.offset);
    }
    outputs_.clear();
    for (const Array& output : outputs) outputs_.push_back(output.data<std::byte>());
    preparing_->run();
    if (const auto failure = preparing_->take_failure())
      fail_in(plan_, prepared_calls_[failure->call], codegen::describe(failure->fault));
  }

  void run(std::span<const int64_t> /*open_sizes*/) override {
    replay();
    for (const auto& [key, part] : parts_) {
      if (key.first == Space::Output) memory_->download({outputs_[key.second], part.bytes}, part.offset);
    }
  }

  void run_call(size_t call) override {
    codegen::DeviceCalls one(code_.device(), Part::Run, std::span(calls_).subspan(call, 1));
    one.run();
    if (const auto failure = one.take_failure()) fail_in(plan_, call, codegen::describe(failure->fault));
  }

  // Events between the launches slow each by the same, which is taken off again so that the calls add up to a
  // replay.
  void time_calls(std::span<double> seconds) override {
    const double whole = sample();
    std::ranges::fill(seconds, whole);
    if (seconds.size() <= 1) return;
    const std::vector<double> each = running_->time_each();
    double launches = 0;
    for (size_t call = 0; call < each.size(); ++call)
      launches += static_cast<double>(running_->launches_of(call));
    const double excess = (std::reduce(each.begin(), each.end()) - whole) / std::max(launches, 1.0);
    for (size_t call = 0; call < each.size(); ++call)
      seconds[call] = std::max(each[call] - (excess * static_cast<double>(running_->launches_of(call))),
                               kLeastOwnShare * each[call]);
    const double sum = std::reduce(seconds.begin(), seconds.end());
    for (double& own : seconds) own *= sum > 0 ? whole / sum : 0;
  }

  [[nodiscard]] std::vector<void*> arguments(size_t call) override {
    const std::vector<Tensor> tensors = executable_.computation(plan_.calls[call].task).arguments();
    copies_.clear();
    std::vector<void*> addresses;
    for (size_t i = 0; i < tensors.size(); ++i) {
      addresses.push_back(constant_address(plan_, plan_.calls[call].operands[i]));
      if (addresses.back() != nullptr) continue;
      addresses.back() = copies_.emplace_back(allocate(bytes_of(tensors[i]))).get();
      memory_->download({static_cast<std::byte*>(addresses.back()), bytes_of(tensors[i])},
                        calls_[call].second.buffers[i].offset);
    }
    return addresses;
  }

 private:
  /// Of the arena, an input or an output, as far as the calls reach.
  struct Extent {
    size_t bytes = 0;
    int64_t offset = 0;
  };

  void lay_out() {
    size_t workspace_bytes = 0;
    for (const graph::Call& call : plan_.calls) {
      workspace_bytes = std::max(workspace_bytes, code_.kernel(call.task).signature().workspace_bytes(1));
      const std::vector<Tensor> tensors = executable_.computation(call.task).arguments();
      for (size_t i = 0; i < tensors.size(); ++i) {
        const auto& [space, index, offset, step] = call.operands[i];
        if (space == Space::Constant) continue;
        size_t& bytes = parts_[{space, index}].bytes;
        if (bytes_of(tensors[i]) > 0) bytes = std::max(bytes, offset + bytes_of(tensors[i]));
      }
    }
    for (auto& [key, part] : parts_) part.offset = layout_.add(part.bytes);
    const int64_t workspace = layout_.add(workspace_bytes);
    for (const graph::Call& call : plan_.calls) {
      codegen::DeviceCall places{code_.places(calls_.size()), {.offset = workspace}};
      const codegen::GpuKernel& kernel = code_.kernel(call.task);
      for (size_t i = 0; i < places.buffers.size(); ++i) {
        if (places.buffers[i].buffer != nullptr) continue;
        if (i >= call.operands.size()) {
          places.buffers[i].offset = layout_.add(kernel.signature().prepared_bytes[i - call.operands.size()]);
        } else if (const auto& [space, index, offset, step] = call.operands[i]; space != Space::Constant) {
          places.buffers[i].offset = parts_.at({space, index}).offset + static_cast<int64_t>(offset);
        }
      }
      calls_.emplace_back(kernel, std::move(places));
    }
  }

  /// The seconds of a run among many, as in a stream of requests.
  double sample() {
    if (!repeated_) {
      replay();
      repeats_ = static_cast<int>(std::clamp(kGraphSeconds / replay(), 1.0, kMostRepeats));
      std::vector<std::pair<codegen::GpuKernel, codegen::DeviceCall>> all;
      for (int repeat = 0; repeat < repeats_; ++repeat) all.insert(all.end(), calls_.begin(), calls_.end());
      repeated_.emplace(code_.device(), Part::Run, all);
      replays_ = static_cast<int>(std::clamp(kSampleSeconds / repeated_->run(), 1.0, kMostReplays));
    }
    return repeated_->run(replays_) / (repeats_ * replays_);
  }

  double replay() {
    const double seconds = running_->run();
    if (const auto failure = running_->take_failure())
      fail_in(plan_, failure->call, codegen::describe(failure->fault));
    return seconds;
  }

  const Executable& executable_;
  const graph::Plan& plan_;
  const DeviceCode& code_;
  codegen::DeviceLayout layout_;
  /// By an operand's space and index.
  std::map<std::pair<Space, size_t>, Extent> parts_;
  std::unique_ptr<driver::Buffer> memory_;
  std::vector<std::pair<codegen::GpuKernel, codegen::DeviceCall>> calls_;
  /// The calls that `preparing_` is for.
  std::vector<size_t> prepared_calls_;
  std::optional<codegen::DeviceCalls> preparing_;
  std::optional<codegen::DeviceCalls> running_;
  std::vector<std::byte*> outputs_;
  std::vector<std::shared_ptr<void>> copies_;
  std::optional<codegen::DeviceCalls> repeated_;
  int repeats_ = 1;
  int replays_ = 1;
};

}  // namespace

std::unique_ptr<Engine> make_device_engine(const Executable& executable) {
  return std::make_unique<DeviceEngine>(executable);
}

}  // namespace lw::engine
