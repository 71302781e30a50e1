#pragma once

#include "support/driver/backends.h"
#include "support/driver/cuda_api.h"
#include "support/driver/nvrtc.h"

namespace lw::driver {

/// Makes a context the thread's own for a while. The thread may be any, and may have another from another
/// library.
class Entered {
 public:
  explicit Entered(CudaContext context) : is_pushed_(cuda().cuCtxPushCurrent_v2(context) == 0) {}
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() {
    CudaContext left = nullptr;
    if (is_pushed_) cuda().cuCtxPopCurrent_v2(&left);
  }

 private:
  /// If not, the call that follows fails too.
  bool is_pushed_;
};

class CudaBuffer final : public Buffer {
 public:
  CudaBuffer(CudaContext context, std::size_t bytes);
  CudaBuffer(const CudaBuffer&) = delete;
  CudaBuffer& operator=(const CudaBuffer&) = delete;
  ~CudaBuffer() override;

  void upload(std::span<const std::byte> bytes, std::size_t offset) override;
  void download(std::span<std::byte> bytes, std::size_t offset) override;
  void fill(std::byte value) override;
  [[nodiscard]] const CudaAddress& address() const { return address_; }

 private:
  CudaContext context_;
  std::size_t bytes_;
  CudaAddress address_ = 0;
};

/// A launch as the driver takes it. It points into the launch's arguments.
struct CudaLaunch {
  CudaKernelNode node;
  std::vector<void*> parameters;
};

/// Checks the arguments against the kernel, and lets that have its shared memory.
CudaLaunch resolve(const Launch& launch);

Owned<CudaEvent> create_cuda_event();
std::chrono::nanoseconds time_between(CudaEvent start, CudaEvent end);

std::unique_ptr<Program> load_cuda(CudaContext context, CudaBinary binary);
std::unique_ptr<Sequence> record_cuda(CudaContext context, std::span<const Launch> launches);

}  // namespace lw::driver
