#include <algorithm>
#include <map>

#include "session/engine/engine.h"
#include "support/base/error.h"
#include "support/base/stopwatch.h"

namespace lw::engine {
namespace {

class HostEngine final : public Engine {
 public:
  explicit HostEngine(const Executable& executable)
      : executable_(executable),
        scratch_((executable.plan().has_room ? reserve : allocate)(executable.memory.scratch_bytes)),
        workspace_(static_cast<std::byte*>(scratch_.get()) + executable.memory.workspace_offset) {
    for (const Region& region : executable.memory.regions)
      regions_.push_back(region.space == graph::Operand::Space::Arena ? scratch_.get() : region.constant);
  }

  [[nodiscard]] size_t scratch_bytes() const override { return executable_.memory.scratch_bytes; }

  void bind(std::span<const Array* const> inputs, std::span<const Array> outputs) override {
    const MemoryMap& memory = executable_.memory;
    for (size_t i = 0; i < regions_.size(); ++i) {
      const Region& region = memory.regions[i];
      if (region.space == graph::Operand::Space::Input) regions_[i] = inputs[region.index]->data();
      if (region.space == graph::Operand::Space::Output) regions_[i] = outputs[region.index].data();
    }
    for (const size_t call : memory.prepared_from_inputs) prepare_if_changed(call);
  }

  void run(std::span<const int64_t> open_sizes) override {
    const std::optional<codegen::Network::Failure> failure =
        executable_.network.run(regions_, workspace_, executable_.pool->get(), open_sizes);
    if (failure) fail_in(executable_.plan(), failure->call, codegen::describe(failure->fault));
  }

  void run_call(size_t call) override {
    const codegen::Kernel& kernel = executable_.kernels[executable_.plan().calls[call].task];
    const int64_t steps = executable_.plan().calls[call].steps.value().integer();
    try {
      for (int64_t turn = 0; turn < steps; ++turn)
        kernel.run(buffers(call, turn), workspace_, executable_.pool->get());
    } catch (const Error& error) {
      fail_in(executable_.plan(), call, error.what());
    }
  }

  void time_calls(std::span<double> seconds) override {
    const Stopwatch watch;
    double last = 0;
    for (size_t call = 0; call < seconds.size(); ++call) {
      run_call(call);
      const double now = watch.seconds();
      seconds[call] = now - last;
      last = now;
    }
  }

  [[nodiscard]] std::vector<void*> arguments(size_t call) override {
    std::vector<void*> addresses = buffers(call);
    addresses.resize(executable_.plan().calls[call].operands.size());
    return addresses;
  }

 private:
  /// A call's arguments, then its prepared buffers.
  [[nodiscard]] std::vector<void*> buffers(size_t call, size_t turn = 0) const {
    const std::vector<codegen::Address>& places = executable_.memory.calls[call].buffers;
    std::vector<void*> addresses;
    addresses.reserve(places.size());
    for (const auto& [region, offset, step] : places)
      addresses.push_back(static_cast<std::byte*>(regions_[region]) + offset + (turn * step));
    return addresses;
  }

  void prepare_if_changed(size_t call) {
    const size_t task = executable_.plan().calls[call].task;
    const std::vector<Tensor> tensors = executable_.computation(task).arguments();
    const std::vector<void*> addresses = buffers(call);
    std::vector<std::string_view> constants;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].role != Role::Constant) continue;
      constants.emplace_back(static_cast<const char*>(addresses[i]),
                             tensors[i].footprint() * size_of(tensors[i].type));
    }
    const auto last = prepared_from_.find(call);
    if (last != prepared_from_.end() && std::ranges::equal(constants, last->second)) return;
    prepared_from_.erase(call);
    executable_.kernels[task].prepare(addresses, workspace_, executable_.pool->get());
    prepared_from_.try_emplace(call, constants.begin(), constants.end());
  }

  const Executable& executable_;
  std::shared_ptr<void> scratch_;
  void* workspace_;
  /// The start of each region of the memory map.
  std::vector<void*> regions_;
  /// By call, a copy of the constants that it last prepared: comparing is far quicker than preparing again.
  std::map<size_t, std::vector<std::string>> prepared_from_;
};

}  // namespace

std::unique_ptr<Engine> make_host_engine(const Executable& executable) {
  return std::make_unique<HostEngine>(executable);
}

}  // namespace lw::engine
