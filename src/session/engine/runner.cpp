#include "session/engine/runner.h"

#include <atomic>
#include <utility>

#include "session/engine/corner.h"
#include "support/base/error.h"

namespace lw::engine {
namespace {

/// A caller mostly holds one result while it asks for the next.
constexpr size_t kKeptPerOutput = 2;

size_t bytes_of(const model::OutputArray& output) {
  return static_cast<size_t>(element_count(output.shape) * size_of(output.type));
}

/// Reuses memory that the caller has let go of: faulting in new pages can take longer than the kernel.
Array new_output(const model::OutputArray& output, std::vector<std::shared_ptr<void>>& kept) {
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
      engine_((executable_->device ? make_device_engine : make_host_engine)(*executable_)),
      scratch_bytes_(engine_->scratch_bytes()),
      kept_outputs_(executable_->source.outputs.size()) {
  for (const model::OutputArray& output : executable_->source.outputs)
    scratch_bytes_ += kKeptPerOutput * bytes_of(output);
}

std::vector<Array> Runner::bind(std::span<const Array* const> inputs) {
  std::vector<Array> outputs;
  outputs.reserve(executable_->source.outputs.size());
  for (const model::OutputArray& output : executable_->source.outputs) {
    outputs.push_back(new_output(output, kept_outputs_[outputs.size()]));
  }

  engine_->bind(inputs, outputs);
  return outputs;
}

std::vector<Array> Runner::run_on(std::span<const Array* const> inputs, std::span<const int64_t> open_sizes) {
  const model::ModelPlan& plan = executable_->source;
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
  engine_->run(open_sizes);
  for (size_t output = 0; output < outputs.size(); ++output) {
    if (plan.outputs[output].open.empty()) continue;
    const model::OutputArray exact{.type = outputs[output].type(),
                                   .shape = shape_at(plan.outputs[output].open, open_sizes)};
    const Array roomy = std::exchange(outputs[output], {exact.type, exact.shape, allocate(bytes_of(exact))});
    copy_corner(roomy, outputs[output]);
  }
  return outputs;
}

}  // namespace lw::engine
