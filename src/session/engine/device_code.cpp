#include "session/engine/device_code.h"

#include <algorithm>
#include <functional>

#include "session/engine/preparation.h"
#include "session/model/constant_identity.h"

namespace lw::engine {
namespace {

std::shared_ptr<const Resident> find_or_make(ResidentCache& cache, const std::string& key,
                                             const std::function<Resident()>& make) {
  std::shared_ptr<const Resident> resident = cache[key].lock();
  if (!resident) cache[key] = resident = std::make_shared<const Resident>(make());
  return resident;
}

std::shared_ptr<const Resident> uploaded(const Array& constant, driver::Device& device,
                                         ResidentCache& cache) {
  return find_or_make(cache, model::identity_of(constant, 0), [&] {
    Resident resident{device.allocate(constant.bytes()), {constant}};
    resident.buffer->upload({constant.data<std::byte>(), constant.bytes()});
    return resident;
  });
}

/// Where prepared buffers lie in their one block, and the size of that.
std::pair<std::vector<int64_t>, size_t> lay_out(const lower::Signature& signature) {
  codegen::DeviceLayout layout;
  std::vector<int64_t> offsets;
  offsets.reserve(signature.prepared_bytes.size());
  for (const size_t bytes : signature.prepared_bytes) offsets.push_back(layout.add(bytes));
  return {std::move(offsets), layout.bytes()};
}

Resident prepared(const graph::Plan& plan, const graph::Call& call, const codegen::GpuKernel& kernel,
                  driver::Device& device, ResidentCache& cache) {
  const auto [offsets, bytes] = lay_out(kernel.signature());
  Resident result{device.allocate(bytes)};
  const std::unique_ptr<driver::Buffer> workspace = device.allocate(kernel.signature().workspace_bytes(1));
  codegen::DeviceCall places{.workspace = {workspace.get()}};
  std::vector<std::shared_ptr<const Resident>> sources;
  for (const graph::Operand& operand : call.operands) {
    codegen::DevicePlace& place = places.buffers.emplace_back();
    if (operand.space != graph::Operand::Space::Constant) continue;
    result.constants.push_back(plan.constants[operand.index]);
    place = {sources.emplace_back(uploaded(result.constants.back(), device, cache))->buffer.get(),
             static_cast<int64_t>(operand.offset)};
  }
  for (const int64_t offset : offsets) places.buffers.push_back({result.buffer.get(), offset});
  codegen::DeviceCalls calls(device, codegen::DeviceCalls::Part::Prepare,
                             std::array{std::pair(kernel, places)});
  calls.run();
  if (const std::optional<codegen::DeviceCalls::Failure> failure = calls.take_failure())
    fail("{}", codegen::describe(failure->fault));
  return result;
}

}  // namespace

codegen::Arguments alignment_of(const graph::Plan& plan, size_t task) {
  const auto is_off = [](const graph::Operand& operand) {
    return operand.offset % kGpuVectorBytes != 0 || operand.step % kGpuVectorBytes != 0;
  };
  const bool any_off = std::ranges::any_of(plan.calls, [&](const graph::Call& call) {
    return call.task == task && std::ranges::any_of(call.operands, is_off);
  });
  return any_off ? codegen::Arguments::Anywhere : codegen::Arguments::Aligned;
}

DeviceCode::DeviceCode(const Executable& executable, std::vector<codegen::GpuKernel> kernels,
                       driver::Device& device, ResidentCache& cache)
    : device_(&device), kernels_(std::move(kernels)) {
  std::erase_if(cache, [](const auto& entry) { return entry.second.expired(); });
  for (const graph::Call& call : executable.plan().calls) place_constants(executable, call, cache);
}

void DeviceCode::place_constants(const Executable& executable, const graph::Call& call,
                                 ResidentCache& cache) {
  const graph::Plan& plan = executable.plan();
  const codegen::GpuKernel& code = kernels_[call.task];
  const lower::Signature& signature = code.signature();
  const bool is_prepared_by_caller = prepares_from_inputs(executable, call, signature);
  std::vector<codegen::DevicePlace>& places =
      places_.emplace_back(call.operands.size() + signature.prepared_bytes.size());
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const graph::Operand& operand = call.operands[i];
    if (operand.space != graph::Operand::Space::Constant || !(is_prepared_by_caller || code.runs_on(i)))
      continue;
    residents_.push_back(uploaded(plan.constants[operand.index], *device_, cache));
    places[i] = {residents_.back()->buffer.get(), static_cast<int64_t>(operand.offset)};
  }
  if (signature.prepared_bytes.empty() || is_prepared_by_caller) return;
  residents_.push_back(find_or_make(cache, prepared_identity(plan, call, signature),
                                    [&] { return prepared(plan, call, code, *device_, cache); }));
  size_t position = call.operands.size();
  for (const int64_t offset : lay_out(signature).first)
    places[position++] = {residents_.back()->buffer.get(), offset};
}

}  // namespace lw::engine
