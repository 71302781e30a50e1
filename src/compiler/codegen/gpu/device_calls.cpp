#include "compiler/codegen/gpu/device_calls.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "support/base/arithmetic.h"

namespace lw::codegen {

int64_t DeviceLayout::add(size_t bytes) {
  // A multiple of every device's cache line.
  constexpr int64_t kAlignment = 256;
  return std::exchange(bytes_, bytes_ + round_up(static_cast<int64_t>(bytes), kAlignment));
}

DeviceCalls::DeviceCalls(driver::Device& device, Part part,
                         std::span<const std::pair<GpuKernel, DeviceCall>> calls) {
  std::vector<driver::Launch> launches;
  std::deque<int64_t> offsets;
  const auto pass = [&](DevicePlace place, DType type) {
    std::vector<driver::Argument>& arguments = launches.back().arguments;
    arguments.emplace_back(place.buffer);
    arguments.emplace_back(std::as_bytes(std::span(&offsets.emplace_back(place.offset / size_of(type)), 1)));
  };
  for (const auto& [kernel, call] : calls) {
    const GpuKernel::Code& code = *kernel.code_;
    const std::vector<GpuEntry>& entries = part == Part::Prepare ? code.source.prepare : code.source.run;
    for (const GpuEntry& entry : entries) {
      launches.push_back(
          {code.program.get(), entry.name, {{entry.blocks * entry.threads, 1, 1}, {{entry.threads, 1, 1}}}});
      for (const size_t position : entry.buffers) {
        const lower::Buffer& buffer = code.buffers[position];
        const DevicePlace in_workspace{call.workspace.buffer, call.workspace.offset + buffer.offset};
        pass(buffer.place == lower::Buffer::Place::Workspace ? in_workspace : call.buffers[position],
             buffer.type);
      }
      if (entry.checks_indices) {
        if (!faults_) faults_ = device.allocate(calls.size() * sizeof(Fault));
        pass({faults_.get(), static_cast<int64_t>(kernels_.size() * sizeof(Fault))}, DType::I64);
      }
      if (code.has_dynamic_shared_memory)
        launches.back().arguments.emplace_back(driver::LocalMemory{static_cast<size_t>(entry.shared_bytes)});
    }
    kernels_.push_back(kernel);
    launches_.push_back(entries.size());
  }
  if (faults_) faults_->fill({});
  sequence_ = device.record(launches);
}

std::vector<double> DeviceCalls::time_each() {
  const std::vector<std::chrono::nanoseconds> times = sequence_->time_each();
  std::vector<double> seconds(launches_.size());
  auto next = times.begin();
  for (size_t call = 0; call < seconds.size(); ++call) {
    for (size_t launch = 0; launch < launches_[call]; ++launch)
      seconds[call] += std::chrono::duration<double>(*next++).count();
  }
  return seconds;
}

std::optional<DeviceCalls::Failure> DeviceCalls::take_failure() {
  if (!faults_) return std::nullopt;
  std::vector<Fault> faults(kernels_.size());
  faults_->download(std::as_writable_bytes(std::span(faults)));
  const auto first = std::ranges::find_if(faults, [](const Fault& fault) { return fault.extent != 0; });
  if (first == faults.end()) return std::nullopt;
  faults_->fill({});
  return Failure{static_cast<size_t>(first - faults.begin()), *first};
}

}  // namespace lw::codegen
