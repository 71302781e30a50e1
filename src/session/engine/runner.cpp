#include "session/engine/runner.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "support/base/error.h"

namespace lw::engine {
namespace {

/// A caller mostly holds one result while it asks for the next.
constexpr size_t kKeptPerOutput = 2;
constexpr size_t kMostRoomForEach = 4;

size_t bytes_of(const model::OutputArray& output) {
  return static_cast<size_t>(element_count(output.shape) * size_of(output.type));
}

/// Reuses memory that the caller has let go of: faulting in new pages can take longer than the kernel.
Array new_output(const model::OutputArray& output, Shape shape,
                 std::vector<std::pair<std::shared_ptr<void>, size_t>>& kept) {
  if (output.has_gaps) return {output.type, std::move(shape)};
  const auto bytes = static_cast<size_t>(element_count(shape) * size_of(output.type));
  for (const auto& [memory, room] : kept) {
    // The caller may keep a small result for long.
    if (memory.use_count() > 1 || room < bytes || room > kMostRoomForEach * bytes) continue;
    // Another thread may have been its last reader.
    std::atomic_thread_fence(std::memory_order_acquire);
    return {output.type, std::move(shape), memory};
  }
  if (kept.size() == kKeptPerOutput) kept.erase(kept.begin());
  const size_t room = output.open.empty() ? bytes : bytes + (bytes / 2);
  return {output.type, std::move(shape), kept.emplace_back(allocate(room), room).first};
}

}  // namespace

void require_fitting_output(std::string_view name, DType type, const Shape& shape, const Array& given) {
  if (given.type() != type || given.shape() != shape) {
    fail("output '{}' is {}{}, but the array for it is {}{}", name, name_of(type), shape_text(shape),
         name_of(given.type()), shape_text(given.shape()));
  }
}

Runner::Runner(std::shared_ptr<const Executable> executable)
    : executable_(std::move(executable)),
      engine_((executable_->device ? make_device_engine : make_host_engine)(*executable_)),
      scratch_bytes_(engine_->scratch_bytes()),
      kept_outputs_(executable_->source.outputs.size()) {
  for (const model::OutputArray& output : executable_->source.outputs)
    scratch_bytes_ += kKeptPerOutput * bytes_of(output);
}

std::vector<Array> Runner::bind(std::span<const Array* const> inputs, std::span<const int64_t> open_sizes,
                                std::span<const Array> into) {
  std::vector<Array> outputs;
  outputs.reserve(executable_->source.outputs.size());
  for (const model::OutputArray& output : executable_->source.outputs) {
    Shape shape = output.open.empty() ? output.shape : shape_at(output.open, open_sizes);
    if (into.empty()) {
      outputs.push_back(new_output(output, std::move(shape), kept_outputs_[outputs.size()]));
      continue;
    }
    const Array& given = outputs.emplace_back(into[outputs.size()]);
    require_fitting_output(output.name, output.type, shape, given);
    if (output.has_gaps) std::fill_n(given.data<char>(), given.bytes(), 0);
  }

  engine_->bind(inputs, outputs);
  return outputs;
}

std::vector<Array> Runner::run_on(std::span<const Array* const> inputs, std::span<const int64_t> open_sizes,
                                  std::span<const Array> into) {
  if (!open_sizes.empty() && used_room_.add(open_sizes)) {
    engine_ = make_host_engine(*executable_);
    used_room_ = {};
    used_room_.add(open_sizes);
  }
  std::vector<Array> outputs = bind(inputs, open_sizes, into);
  engine_->run(open_sizes);
  return outputs;
}

}  // namespace lw::engine
