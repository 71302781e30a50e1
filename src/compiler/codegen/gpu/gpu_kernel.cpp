#include "compiler/codegen/gpu/gpu_kernel.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "compiler/target/gpu_target.h"
#include "support/driver/opencl_flags.h"

namespace lw::codegen {

void require_unforked() {
  static const pid_t first_user = getpid();
  if (getpid() != first_user)
    fail("a GPU's driver does not survive fork: start processes with spawn, or fork before the first use");
}

driver::Device& device_of(const Target& target) {
  require_unforked();
  static std::mutex mutex;
  // Never closed, since a driver may have shut down by the time that statics are destroyed.
  static auto& devices = *new std::map<std::string, std::unique_ptr<driver::Device>>();
  const std::lock_guard lock(mutex);
  std::unique_ptr<driver::Device>& device = devices[target.name()];
  if (!device) device = driver::open(device_id(target));
  return *device;
}

Dialect dialect_of(const Target& target) {
  return device_id(target).api == driver::Api::Cuda ? Dialect::Cuda : Dialect::OpenCL;
}

bool GpuKernel::runs_on(size_t argument) const {
  return std::ranges::any_of(code_->source.run, [&](const GpuEntry& entry) {
    return std::ranges::count(entry.buffers, argument) > 0;
  });
}

GpuKernel::GpuKernel(const lower::Program& program, const Target& target, Arguments arguments) {
  const Dialect dialect = dialect_of(target);
  GpuSource source = gpu_source(program, dialect, arguments);
  // Some drivers write their warnings to standard error.
  driver::Source request{.text = source.text, .flags = {"-w"}};
  if (dialect == Dialect::OpenCL) request.flags.emplace_back(driver::kCorrectlyRoundedDivideSqrt);
  for (const std::vector<GpuEntry>* entries : {&source.prepare, &source.run}) {
    for (const GpuEntry& entry : *entries) request.kernels.push_back(entry.name);
  }
  code_ = std::make_shared<Code>(
      Code{program.signature, program.buffers, std::move(source), dialect == Dialect::Cuda,
           request.kernels.empty() ? nullptr : device_of(target).compile(request)});
}

}  // namespace lw::codegen
