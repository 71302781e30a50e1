#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loopwright/autotune/kernel.h"
#include "support/base/worker_channel.h"
#include "support/driver/device.h"

// What a kernel's cost function and its worker say to each other: one Reply to each Request. The arguments'
// data stays in memory that both share. Both sides are built together, so the encoding is free to change.

namespace loopwright::autotune {

struct SharedArgument {
  KernelArgument::Kind kind{};
  std::string name;
  std::size_t size = 0;
  /// Where its contents are before a launch, and where they go for a check.
  std::size_t input_offset = 0;
  std::optional<std::size_t> result_offset;
};

/// The shared memory holds all inputs, then all results.
struct MemoryLayout {
  std::vector<SharedArgument> arguments;
  std::size_t input_bytes = 0;
  std::size_t total_bytes = 0;
};

struct DescribeDevice {
  lw::driver::DeviceId device;
};
struct OpenDevice {
  lw::driver::DeviceId device;
  MemoryLayout layout;
};
struct CompileKernel {
  std::string source;
  std::string name;
  std::vector<std::string> flags;
};
struct LaunchKernel {
  lw::driver::Grid grid;
  bool fetch_results = false;
};
using Request = std::variant<DescribeDevice, OpenDevice, CompileKernel, LaunchKernel>;

struct Reply {
  /// The last two stand for a reply that never came.
  enum class Status : std::uint8_t { Done, Refused, Mismatch, Fault, Crash, Timeout };

  Status status = Status::Done;
  std::string message;
  /// Of DescribeDevice and OpenDevice.
  lw::driver::DeviceInfo device;
  /// Of LaunchKernel.
  std::int64_t nanoseconds = 0;
};

lw::Message encode(Request request);
lw::Message encode(Reply reply);
Request decode_request(const lw::Message& message);
Reply decode_reply(const lw::Message& message);

}  // namespace loopwright::autotune
