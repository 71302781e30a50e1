#pragma once

#include <map>

#include "support/driver/cuda_api.h"
#include "support/driver/device.h"

namespace lw::driver {

struct CudaBinary {
  /// A cubin, or PTX for the driver to finish.
  std::string image;
  /// The linker's name for each kernel and variable of the source.
  std::map<std::string, std::string> symbols;
  std::string log;
};

/// CUDA's compiler, which needs neither a driver nor a GPU.
class Nvrtc {
 public:
  static constexpr int kNewestRelease = 13;

  /// Loads the newest one whose code a driver of this major release can run, and that has the GPU's
  /// architecture if any has. Throws Error if there is none.
  explicit Nvrtc(int driver_release = kNewestRelease, std::optional<int> capability = {});

  /// The flag for a GPU of compute capability 90, say. Throws Error if the GPU is too old.
  [[nodiscard]] std::string architecture_flag(int capability) const;
  /// An architecture among the source's flags overrides `capability`. Throws Mismatch, or Error with the log.
  [[nodiscard]] CudaBinary compile(const Source& source, int capability) const;

 private:
  [[nodiscard]] std::vector<std::string> flags_for(const Source& source, int capability) const;
  void check(int status) const;

  NvrtcApi api_;
  std::vector<std::filesystem::path> header_folders_;
};

}  // namespace lw::driver
