#include "support/driver/device.h"

#include "support/driver/backends.h"

namespace lw::driver {

DeviceInfo describe(const DeviceId& id) {
  return id.api == Api::Cuda ? describe_cuda(id.device) : describe_opencl(id.platform, id.device);
}

std::unique_ptr<Device> open(const DeviceId& id) {
  return id.api == Api::Cuda ? open_cuda(id.device) : open_opencl(id.platform, id.device);
}

void check_argument_count(const std::string& kernel, std::size_t taken, std::size_t given) {
  if (taken == given) return;
  throw Mismatch(fmt::format("the kernel {} takes {} argument{}, but is given {}", kernel, taken,
                             taken == 1 ? "" : "s", given));
}

std::string numbered(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i)
    text += fmt::format("{}{} ({})", i > 0 ? ", " : "", i, names[i]);
  return text;
}

}  // namespace lw::driver
