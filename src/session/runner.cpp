#include "session/runner.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.h"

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

Runner::Runner(std::shared_ptr<const Executable> executable) : executable_(std::move(executable)) {
  const Plan& plan = executable_->plan();
  size_t workspace_bytes = 0;
  size_t prepared_bytes = 0;
  for (size_t call = 0; call < plan.calls.size(); ++call) {
    const Kernel& kernel = executable_->kernels[plan.calls[call].task];
    workspace_bytes =
        std::max(workspace_bytes, kernel.signature().workspace_bytes(executable_->pool->threads()));
    steps_.push_back(
        {&kernel, {}, !kernel.signature().prepared_bytes.empty() && !executable_->prepared[call]});
    if (!steps_.back().prepares_on_bind) continue;
    for (const size_t bytes : kernel.signature().prepared_bytes) prepared_bytes += padded(bytes);
  }

  scratch_bytes_ = padded(plan.arena_bytes) + padded(workspace_bytes) + prepared_bytes;
  scratch_ = allocate(scratch_bytes_);
  kept_outputs_.resize(executable_->source.outputs.size());
  for (const OutputArray& output : executable_->source.outputs)
    scratch_bytes_ += kKeptPerOutput * bytes_of(output);
  auto* next = static_cast<std::byte*>(scratch_.get());
  const auto take = [&](size_t bytes) { return std::exchange(next, next + padded(bytes)); };
  std::byte* arena = take(plan.arena_bytes);
  workspace_ = take(workspace_bytes);

  for (size_t call = 0; call < plan.calls.size(); ++call) {
    Step& step = steps_[call];
    for (const Operand& operand : plan.calls[call].operands) {
      if (operand.space == Operand::Space::Input || operand.space == Operand::Space::Output) {
        patches_.push_back({call, step.buffers.size(), operand});
      }
      const bool in_arena = operand.space == Operand::Space::Arena;
      step.buffers.push_back(in_arena ? arena + operand.offset : constant_address(plan, operand));
    }
    if (const auto& prepared = executable_->prepared[call]) {
      step.buffers.insert(step.buffers.end(), prepared->buffers.begin(), prepared->buffers.end());
    } else {
      for (const size_t bytes : step.kernel->signature().prepared_bytes) step.buffers.push_back(take(bytes));
    }
  }
}

std::vector<Array> Runner::bind(std::span<const Array* const> inputs) {
  std::vector<Array> outputs;
  outputs.reserve(executable_->source.outputs.size());
  for (const OutputArray& output : executable_->source.outputs) {
    outputs.push_back(new_output(output, kept_outputs_[outputs.size()]));
  }

  for (const auto& [call, position, operand] : patches_) {
    const Array& array =
        operand.space == Operand::Space::Input ? *inputs[operand.index] : outputs[operand.index];
    steps_[call].buffers[position] = array.data<std::byte>() + operand.offset;
  }
  for (size_t call = 0; call < steps_.size(); ++call) {
    if (steps_[call].prepares_on_bind) prepare_if_changed(call);
  }
  return outputs;
}

void Runner::prepare_if_changed(size_t call) {
  Step& step = steps_[call];
  const std::vector<Tensor> tensors =
      executable_->computation(executable_->plan().calls[call].task).arguments();
  std::vector<std::string_view> constants;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].role != Role::Constant) continue;
    constants.emplace_back(static_cast<const char*>(step.buffers[i]),
                           tensors[i].footprint() * size_of(tensors[i].type));
  }
  if (step.prepared_from && std::ranges::equal(constants, *step.prepared_from)) return;
  step.prepared_from.reset();
  step.kernel->prepare(step.buffers, workspace_, executable_->pool->get());
  step.prepared_from.emplace(constants.begin(), constants.end());
}

void Runner::run() const {
  for (size_t call = 0; call < steps_.size(); ++call) run(call);
}

void Runner::run(size_t call) const {
  try {
    steps_[call].kernel->run(steps_[call].buffers, workspace_, executable_->pool->get());
  } catch (const Error& error) {
    const Call& failed = executable_->plan().calls[call];
    fail("in {} ({}): {}", executable_->plan().tasks[failed.task].name, fmt::join(failed.nodes, ", "),
         error.what());
  }
}

std::span<void* const> Runner::arguments(size_t call) const {
  return std::span(steps_[call].buffers).first(executable_->plan().calls[call].operands.size());
}

}  // namespace lw
