#include "support/driver/cuda_api.h"

#include "support/base/error.h"

namespace lw::driver {
namespace {

std::string error_name(const CudaApi& api, int status) {
  const char* name = nullptr;
  if (api.cuGetErrorName(status, &name) != 0 || name == nullptr) return fmt::format("CUDA error {}", status);
  return name;
}

CudaApi start_driver() {
  const CudaApi api{SharedLibrary::load(
      "libcuda.so.1", "the CUDA driver is missing: CUDA needs an NVIDIA GPU and its driver")};
  const int status = api.cuInit(0);
  if (status == kCudaStubLibrary) {
    fail("the CUDA driver is missing: {} is only the toolkit's stub", api.library.path().string());
  }
  if (status == kCudaNoDevice) fail("the CUDA driver is installed, but finds no device");
  if (status != 0) fail("the CUDA driver cannot start: {}", error_name(api, status));
  return api;
}

}  // namespace

const CudaApi& cuda() {
  static const CudaApi api = start_driver();
  return api;
}

std::string cuda_error_name(int status) { return error_name(cuda(), status); }

void check_cuda(int status, std::string_view action) {
  if (status != 0) fail("CUDA cannot {}: {}", action, cuda_error_name(status));
}

}  // namespace lw::driver
