#include "session/runner.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "base/error.h"
#include "session/corner.h"

namespace lw {
namespace {

/// A caller mostly holds one result while it asks for the next.
constexpr size_t kKeptPerOutput = 2;

size_t bytes_of(const OutputArray& output) {
  return static_cast<size_t>(element_count(output.shape) * size_of(output.type));
}

/// Reuses memory that the caller has let go of: faulting in new pages can take longer than the kernel.
Array new_output(const OutputArray& output, std::vector<std::shared_ptr<void>>& kept) {
  if (output.has_gaps) return {output.type, output.shape};
  for (const std::shared_ptr<void>& memory : kept) {
    if (memory.use_count() > 1) continue;
    // Another thread may have been its last reader.
    std::atomic_thread_fence(std::memory_order_acquire);
    return {output.type, output.shape, memory};
  }
  if (kept.size() == kKeptPerOutput) kept.erase(kept.begin());
  return {output.type, output.shape, kept.emplace_back(allocate(bytes_of(output)))};
}

}  // namespace

Runner::Runner(std::shared_ptr<const Executable> executable)
    : executable_(std::move(executable)),
      scratch_bytes_(executable_->memory.scratch_bytes),
      scratch_(allocate(scratch_bytes_)),
      workspace_(static_cast<std::byte*>(scratch_.get()) + executable_->memory.workspace_offset),
      kept_outputs_(executable_->source.outputs.size()) {
  for (const OutputArray& output : executable_->source.outputs)
    scratch_bytes_ += kKeptPerOutput * bytes_of(output);
  for (const Region& region : executable_->memory.regions)
    regions_.push_back(region.space == Operand::Space::Arena ? scratch_.get() : region.constant);
}

std::vector<Array> Runner::bind(std::span<const Array* const> inputs) {
  std::vector<Array> outputs;
  outputs.reserve(executable_->source.outputs.size());
  for (const OutputArray& output : executable_->source.outputs) {
    outputs.push_back(new_output(output, kept_outputs_[outputs.size()]));
  }

  const MemoryMap& memory = executable_->memory;
  for (size_t i = 0; i < regions_.size(); ++i) {
    const Region& region = memory.regions[i];
    if (region.space == Operand::Space::Input) regions_[i] = inputs[region.index]->data();
    if (region.space == Operand::Space::Output) regions_[i] = outputs[region.index].data();
  }
  for (const size_t call : memory.prepared_from_inputs) prepare_if_changed(call);
  return outputs;
}

void Runner::prepare_if_changed(size_t call) {
  const size_t task = executable_->plan().calls[call].task;
  const std::vector<Tensor> tensors = executable_->computation(task).arguments();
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
  executable_->kernels[task].prepare(addresses, workspace_, executable_->pool->get());
  prepared_from_.try_emplace(call, constants.begin(), constants.end());
}

std::vector<Array> Runner::run_on(std::span<const Array* const> inputs, std::span<const int64_t> open_sizes) {
  const ModelPlan& plan = executable_->source;
  std::vector<const Array*> arrays;
  for (size_t input = 0; input < plan.open_inputs.size(); ++input) {
    arrays.push_back(inputs[input]);
    if (!is_open(plan.open_inputs[input])) continue;
    arrays.back() =
        &roomy_inputs_.try_emplace(input, inputs[input]->type(), room_for(plan.open_inputs[input]))
             .first->second;
    copy_corner(*inputs[input], *arrays.back());
  }
  std::vector<Array> outputs = bind(arrays.empty() ? inputs : arrays);
  run_network(open_sizes);
  for (size_t output = 0; output < outputs.size(); ++output) {
    if (plan.outputs[output].open.empty()) continue;
    const OutputArray exact{.type = outputs[output].type(),
                            .shape = shape_at(plan.outputs[output].open, open_sizes)};
    const Array roomy = std::exchange(outputs[output], {exact.type, exact.shape, allocate(bytes_of(exact))});
    copy_corner(roomy, outputs[output]);
  }
  return outputs;
}

void Runner::run() const { run_network({}); }

void Runner::run_network(std::span<const int64_t> open_sizes) const {
  const std::optional<Network::Failure> failure =
      executable_->network.run(regions_, workspace_, executable_->pool->get(), open_sizes);
  if (failure) fail_in(failure->call, describe(failure->fault));
}

void Runner::run(size_t call) const {
  const Kernel& kernel = executable_->kernels[executable_->plan().calls[call].task];
  try {
    kernel.run(buffers(call), workspace_, executable_->pool->get());
  } catch (const Error& error) {
    fail_in(call, error.what());
  }
}

std::vector<void*> Runner::arguments(size_t call) const {
  std::vector<void*> addresses = buffers(call);
  addresses.resize(executable_->plan().calls[call].operands.size());
  return addresses;
}

std::vector<void*> Runner::buffers(size_t call) const {
  const std::vector<Address>& places = executable_->memory.calls[call].buffers;
  std::vector<void*> addresses;
  addresses.reserve(places.size());
  for (const auto& [region, offset] : places)
    addresses.push_back(static_cast<std::byte*>(regions_[region]) + offset);
  return addresses;
}

void Runner::fail_in(size_t call, std::string_view reason) const {
  const Call& failed = executable_->plan().calls[call];
  fail("in {} ({}): {}", executable_->plan().tasks[failed.task].name, fmt::join(failed.nodes, ", "), reason);
}

}  // namespace lw
