#pragma once

#include "driver/backends.h"
#include "driver/nvrtc.h"

// These work in the thread's current context.

namespace lw::driver {

class CudaBuffer final : public Buffer {
 public:
  explicit CudaBuffer(std::size_t bytes);
  CudaBuffer(const CudaBuffer&) = delete;
  CudaBuffer& operator=(const CudaBuffer&) = delete;
  ~CudaBuffer() override;

  void upload(std::span<const std::byte> bytes) override;
  void download(std::span<std::byte> bytes) override;
  [[nodiscard]] const CudaAddress& address() const { return address_; }

 private:
  CudaAddress address_ = 0;
};

std::unique_ptr<Program> load_cuda(CudaBinary binary);

}  // namespace lw::driver
