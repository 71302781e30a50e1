#pragma once

#include "driver/backends.h"
#include "driver/opencl_api.h"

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

  void upload(std::span<const std::byte> bytes) override;
  void download(std::span<std::byte> bytes) override;
  [[nodiscard]] cl_mem memory() const { return memory_.get(); }

 private:
  OpenClQueue queue_;
  Owned<cl_mem> memory_{nullptr, opencl().clReleaseMemObject};
};

std::unique_ptr<Program> compile_opencl(const OpenClQueue& queue, const Source& source);

}  // namespace lw::driver
