#include "session/device_code.h"

#include <algorithm>
#include <functional>

#include "session/prepared_cache.h"

namespace lw {
namespace {

std::shared_ptr<const Resident> find_or_make(ResidentCache& cache, const std::string& key,
                                             const std::function<Resident()>& make) {
  std::shared_ptr<const Resident> resident = cache[key].lock();
  if (!resident) cache[key] = resident = std::make_shared<const Resident>(make());
  return resident;
}

std::shared_ptr<const Resident> uploaded(const Array& constant, driver::Device& device,
                                         ResidentCache& cache) {
  return find_or_make(cache, identity_of(constant, 0), [&] {
    Resident resident{device.allocate(constant.bytes()), {constant}};
    resident.buffer->upload({constant.data<std::byte>(), constant.bytes()});
    return resident;
  });
}

/// Where prepared buffers lie in their one block, and the size of that.
std::pair<std::vector<int64_t>, size_t> lay_out(const Signature& signature) {
  DeviceLayout layout;
  std::vector<int64_t> offsets;
  offsets.reserve(signature.prepared_bytes.size());
  for (const size_t bytes : signature.prepared_bytes) offsets.push_back(layout.add(bytes));
  return {std::move(offsets), layout.bytes()};
}

Resident prepared(const Plan& plan, const Call& call, const GpuKernel& kernel, driver::Device& device,
                  ResidentCache& cache) {
  const auto [offsets, bytes] = lay_out(kernel.signature());
  Resident result{device.allocate(bytes)};
  const std::unique_ptr<driver::Buffer> workspace = device.allocate(kernel.signature().workspace_bytes(1));
  DeviceCall places{.workspace = {workspace.get()}};
  std::vector<std::shared_ptr<const Resident>> sources;
  for (const Operand& operand : call.operands) {
    DevicePlace& place = places.buffers.emplace_back();
    if (operand.space != Operand::Space::Constant) continue;
    result.constants.push_back(plan.constants[operand.index]);
    place = {sources.emplace_back(uploaded(result.constants.back(), device, cache))->buffer.get(),
             static_cast<int64_t>(operand.offset)};
  }
  for (const int64_t offset : offsets) places.buffers.push_back({result.buffer.get(), offset});
  DeviceCalls calls(device, DeviceCalls::Part::Prepare, std::array{std::pair(kernel, places)});
  calls.run();
  if (const std::optional<DeviceCalls::Failure> failure = calls.take_failure())
    fail("{}", describe(failure->fault));
  return result;
}

}  // namespace

Arguments alignment_of(const Plan& plan, size_t task) {
  const auto is_off = [](const Operand& operand) { return operand.offset % kGpuVectorBytes != 0; };
  const bool any_off = std::ranges::any_of(plan.calls, [&](const Call& call) {
    return call.task == task && std::ranges::any_of(call.operands, is_off);
  });
  return any_off ? Arguments::Anywhere : Arguments::Aligned;
}

DeviceCode::DeviceCode(const Executable& executable, std::vector<GpuKernel> kernels, driver::Device& device,
                       ResidentCache& cache)
    : device_(&device), kernels_(std::move(kernels)) {
  std::erase_if(cache, [](const auto& entry) { return entry.second.expired(); });
  for (const Call& call : executable.plan().calls) place_constants(executable, call, cache);
}

void DeviceCode::place_constants(const Executable& executable, const Call& call, ResidentCache& cache) {
  const Plan& plan = executable.plan();
  const GpuKernel& code = kernels_[call.task];
  const Signature& signature = code.signature();
  const bool is_prepared_by_caller = prepares_from_inputs(executable, call, signature);
  std::vector<DevicePlace>& places =
      places_.emplace_back(call.operands.size() + signature.prepared_bytes.size());
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Operand& operand = call.operands[i];
    if (operand.space != Operand::Space::Constant || !(is_prepared_by_caller || code.runs_on(i))) continue;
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

}  // namespace lw
