#pragma once

#include "support/driver/device.h"

// The two implementations of device.h, and what they share.

namespace lw::driver {

DeviceInfo describe_opencl(int platform, int device);
std::unique_ptr<Device> open_opencl(int platform, int device);

DeviceInfo describe_cuda(int device);
std::unique_ptr<Device> open_cuda(int device);

/// Throws Mismatch unless the counts are equal.
void check_argument_count(const std::string& kernel, std::size_t taken, std::size_t given);
/// "0 (first), 1 (second)".
std::string numbered(const std::vector<std::string>& names);

/// A handle of either API, with the function that releases it.
template <typename Handle, typename Result = int>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Result (*)(Handle)>;

}  // namespace lw::driver
