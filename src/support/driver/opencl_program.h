#pragma once

#include "support/driver/backends.h"
#include "support/driver/opencl_api.h"

namespace lw::driver {

/// What a device lends to its buffers and programs.
struct OpenClQueue {
  cl_device_id device;
  cl_context context;
  cl_command_queue commands;
};

class OpenClBuffer final : public Buffer {
 public:
  OpenClBuffer(const OpenClQueue& queue, std::size_t bytes);

  void upload(std::span<const std::byte> bytes, std::size_t offset) override;
  void download(std::span<std::byte> bytes, std::size_t offset) override;
  void fill(std::byte value) override;
  [[nodiscard]] cl_mem memory() const { return memory_.get(); }

 private:
  OpenClQueue queue_;
  std::size_t bytes_;
  Owned<cl_mem> memory_{nullptr, opencl().clReleaseMemObject};
};

/// A kernel of its own, with the launch's arguments set.
Owned<cl_kernel> kernel_for(const Launch& launch);

std::unique_ptr<Program> compile_opencl(const OpenClQueue& queue, const Source& source);
std::unique_ptr<Sequence> record_opencl(const OpenClQueue& queue, std::span<const Launch> launches);

}  // namespace lw::driver
