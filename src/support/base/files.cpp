#include "support/base/files.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "support/base/error.h"
#include "support/base/extension.h"

namespace lw::inline base {
namespace {

namespace fs = std::filesystem;

std::string last_system_error() { return std::generic_category().message(errno); }

/// What `file` leads to, so that a link stays one.
fs::path destination_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file)); }

}  // namespace

bool sync_to_disk(const std::string& file) {
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool synced = ::fsync(descriptor) == 0;
  return ::close(descriptor) == 0 && synced;
}

std::string read_file(const fs::path& file, std::size_t most_mebibytes) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> in(gzopen(file.c_str(), "rbe"), gzclose);
  if (!in) fail("cannot read {}: {}", file.string(), last_system_error());
  std::string contents;
  std::array<char, 1 << 16> block;
  for (int size = 0; (size = gzread(in.get(), block.data(), block.size())) > 0;) {
    contents.append(block.data(), size);
    if (contents.size() > most_mebibytes << 20U) {
      fail("{} is larger than the limit of {} MiB", file.string(), most_mebibytes);
    }
  }
  int status = Z_OK;
  gzerror(in.get(), &status);
  if (status == Z_OK) return contents;
  fail("cannot read {}: {}", file.string(),
       status == Z_ERRNO ? last_system_error() : "its gzip data is damaged or cut short");
}

void check_replaceable(const fs::path& file) {
  if (!file.has_filename() || (fs::exists(file) && !fs::is_regular_file(file))) {
    fail("cannot write {}: it is not an ordinary file", file.string());
  }
  if (access(destination_of(file).parent_path().concat("/").c_str(), W_OK) != 0) {
    fail("cannot write {}: {}", file.string(), last_system_error());
  }
}

void replace_file(const fs::path& file, std::string_view contents) {
  const fs::path destination = destination_of(file);
  const std::string partial = fmt::format("{}.{}.partial", destination.string(), getpid());
  gzFile out = gzopen(partial.c_str(), has_extension(file, ".gz") ? "wbe" : "wbeT");
  const bool written =
      out != nullptr && gzfwrite(contents.data(), 1, contents.size(), out) == contents.size();
  if (gzclose(out) == Z_OK && written && sync_to_disk(partial) &&
      std::rename(partial.c_str(), destination.c_str()) == 0)
    return;
  const std::string cause = last_system_error();
  std::remove(partial.c_str());
  fail("cannot write {}: {}", file.string(), cause);
}

}  // namespace lw::inline base
