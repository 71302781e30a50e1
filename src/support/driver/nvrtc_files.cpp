#include "support/driver/nvrtc_files.h"

#include <algorithm>
#include <cstdlib>

#include "support/base/error.h"
#include "support/base/worker_program.h"
#include "support/driver/cuda_api.h"

namespace lw::driver {
namespace {

namespace fs = std::filesystem;

/// The first that gives a cubin and lists its architectures is 11.2, whose name all later 11.x keep.
constexpr int kOldestRelease = 11;

std::string file_name(int release) {
  return release == kOldestRelease ? "libnvrtc.so.11.2" : fmt::format("libnvrtc.so.{}", release);
}

std::vector<fs::path> library_folders(int release) {
  std::vector<fs::path> folders{""};  // The loader's own search.
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* toolkit = std::getenv(variable)) folders.push_back(fs::path(toolkit) / "lib64");
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  // In a Python installation, NVIDIA's wheels lie beside our package.
  for (fs::path above = library_folder(); above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() != "site-packages" && above.filename() != "dist-packages") continue;
    folders.push_back(above / "nvidia" / fmt::format("cu{}", release) / "lib");
    folders.push_back(above / "nvidia/cuda_nvrtc/lib");
  }
  return folders;
}

/// NVRTC asks the loader for this library by name, and so may miss the one in its own folder.
void load_builtins(const SharedLibrary& nvrtc) {
  int (*get_version)(int*, int*) = nvrtc["nvrtcVersion"];
  int major = 0;
  int minor = 0;
  get_version(&major, &minor);
  SharedLibrary::try_load(
      nvrtc.path().replace_filename(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)));
}

enum class Fit : std::uint8_t { None, ThroughPtx, Native };

Fit fit_of(const SharedLibrary& nvrtc, int capability) {
  const std::vector<int> known = architectures_of(nvrtc);
  if (std::ranges::count(known, capability) > 0) return Fit::Native;
  return std::ranges::any_of(known, [&](int each) { return each < capability; }) ? Fit::ThroughPtx
                                                                                 : Fit::None;
}

std::optional<SharedLibrary> find_release(int release) {
  for (const fs::path& folder : library_folders(release)) {
    if (std::optional<SharedLibrary> nvrtc = SharedLibrary::try_load(folder / file_name(release)))
      return nvrtc;
  }
  return std::nullopt;
}

std::optional<SharedLibrary> find_nvrtc(int newest_release, std::optional<int> capability) {
  std::optional<SharedLibrary> best;
  Fit best_fit = Fit::None;
  for (int release = newest_release; release >= kOldestRelease; --release) {
    const std::optional<SharedLibrary> nvrtc = find_release(release);
    if (!nvrtc) continue;
    const Fit fit = capability ? fit_of(*nvrtc, *capability) : Fit::Native;
    if (fit == Fit::Native) return nvrtc;
    if (best && fit <= best_fit) continue;
    best = nvrtc;
    best_fit = fit;
  }
  return best;
}

}  // namespace

std::vector<int> architectures_of(const SharedLibrary& nvrtc) {
  const NvrtcApi api{nvrtc};
  int count = 0;
  std::vector<int> architectures(api.nvrtcGetNumSupportedArchs(&count) == 0 ? count : 0);
  if (architectures.empty() || api.nvrtcGetSupportedArchs(architectures.data()) != 0)
    fail("{} cannot list its architectures", nvrtc.path().string());
  return architectures;
}

SharedLibrary load_nvrtc(int newest_release, std::optional<int> capability) {
  if (const std::optional<SharedLibrary> nvrtc = find_nvrtc(newest_release, capability)) {
    load_builtins(*nvrtc);
    return *nvrtc;
  }
  fail(
      "CUDA's compiler library NVRTC is missing: this driver needs {} or an older one, from 11.2 on. Install "
      "the CUDA toolkit, and set CUDA_HOME or LD_LIBRARY_PATH if it is not in /usr/local/cuda",
      file_name(newest_release));
}

std::vector<fs::path> cuda_header_folders(const SharedLibrary& nvrtc) {
  std::error_code ignored;
  const fs::path root = fs::weakly_canonical(nvrtc.path(), ignored).parent_path().parent_path();
  std::vector<fs::path> folders;
  for (const fs::path& folder : {root / "include", root.parent_path() / "cuda_runtime/include"}) {
    if (!fs::exists(folder / "cuda_fp16.h", ignored)) continue;
    folders.push_back(folder);
    if (fs::exists(folder / "cccl", ignored)) folders.push_back(folder / "cccl");
  }
  return folders;
}

}  // namespace lw::driver
