#include "frontend/onnx/lfs_pointer.h"

#include <fstream>
#include <string>

#include "support/base/error.h"

namespace lw::importer {
namespace {

constexpr std::string_view kStartOfPointer = "version https://git-lfs.";

}  // namespace

void refuse_lfs_pointer(std::string_view contents, std::string_view name) {
  if (contents.starts_with(kStartOfPointer))
    fail("{} is a Git LFS pointer, not the file that it stands for; fetch that with `git lfs pull`", name);
}

void refuse_lfs_pointer_file(const std::filesystem::path& file, std::string_view name) {
  std::string start(kStartOfPointer.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  refuse_lfs_pointer(start, name);
}

}  // namespace lw::importer
