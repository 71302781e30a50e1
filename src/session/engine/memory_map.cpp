#include "session/engine/memory_map.h"

#include <algorithm>
#include <map>
#include <utility>

#include "session/engine/executable.h"

namespace lw::engine {
namespace {

using Space = graph::Operand::Space;

size_t largest_workspace(const Executable& executable) {
  size_t bytes = 0;
  for (const codegen::Kernel& kernel : executable.kernels)
    bytes = std::max(bytes, kernel.signature().workspace_bytes(executable.pool->threads()));
  return bytes;
}

Region region_of(const graph::Plan& plan, const graph::Operand& operand) {
  if (operand.space != Space::Constant) return {operand.space, operand.index};
  return {.space = Space::Constant, .constant = plan.constants[operand.index].data()};
}

}  // namespace

MemoryMap map_memory(const Executable& executable) {
  const graph::Plan& plan = executable.plan();
  MemoryMap map{.workspace_offset = padded(plan.arena_bytes)};
  map.scratch_bytes = map.workspace_offset + padded(largest_workspace(executable));

  std::map<Region, size_t> numbers;
  const auto address = [&](const Region& region, size_t offset) {
    const auto [entry, is_new] = numbers.try_emplace(region, map.regions.size());
    if (is_new) map.regions.push_back(region);
    return codegen::Address{entry->second, offset};
  };

  for (size_t position = 0; position < plan.calls.size(); ++position) {
    const graph::Call& call = plan.calls[position];
    std::vector<codegen::Address>& buffers =
        map.calls.emplace_back(codegen::CallSite{.kernel = call.task, .steps = call.steps}).buffers;
    for (const graph::Operand& operand : call.operands)
      buffers.emplace_back(address(region_of(plan, operand), operand.offset)).step = operand.step;

    if (const std::shared_ptr<const Prepared>& prepared = executable.prepared[position]) {
      const Region block{.space = Space::Constant, .constant = prepared->memory.get()};
      for (void* buffer : prepared->buffers) {
        const auto offset = static_cast<std::byte*>(buffer) - static_cast<std::byte*>(block.constant);
        buffers.push_back(address(block, static_cast<size_t>(offset)));
      }
    } else if (prepares_from_inputs(executable, call, executable.kernels[call.task].signature())) {
      map.prepared_from_inputs.push_back(position);
      for (const size_t bytes : executable.kernels[call.task].signature().prepared_bytes) {
        buffers.push_back(address({Space::Arena}, map.scratch_bytes));
        map.scratch_bytes += padded(bytes);
      }
    }
  }
  return map;
}

}  // namespace lw::engine
