#include "tools/autotune/tuner/log_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "support/base/error.h"

namespace loopwright::autotune {

LogFile::LogFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code ignored;
  if (std::filesystem::is_other(path_, ignored)) lw::fail("the log {} must be a regular file", name());
  descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ < 0) refuse("open", errno);
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    const int error = errno;
    ::close(descriptor_);
    if (error != EWOULDBLOCK) refuse("lock", error);
    lw::fail("the log {} is in use by another tuner; wait for it, or give each its own log", name());
  }
}

LogFile::~LogFile() {
  // A process that the cost function forked shares the lock, and would keep it past the close.
  ::flock(descriptor_, LOCK_UN);
  ::close(descriptor_);
}

std::string LogFile::contents() const {
  std::string text;
  std::array<char, 16384> block;
  while (true) {
    const ssize_t count = ::pread(descriptor_, block.data(), block.size(), static_cast<off_t>(text.size()));
    if (count < 0) refuse("read", errno);
    if (count == 0) return text;
    text.append(block.data(), static_cast<std::size_t>(count));
  }
}

void LogFile::truncate(std::size_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) refuse("repair", errno);
}

void LogFile::append(std::string_view text) {
  const off_t end = ::lseek(descriptor_, 0, SEEK_END);
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor_, text.data(), text.size());
    if (count < 0) {
      const int error = errno;
      truncate(static_cast<std::size_t>(end));
      refuse("write", error);
    }
    text.remove_prefix(static_cast<std::size_t>(count));
  }
  // A write outlives the process. Outliving the machine takes longer than many evaluations do.
  if (std::chrono::steady_clock::now() - synced_ >= std::chrono::seconds(1)) {
    if (::fdatasync(descriptor_) != 0) refuse("write", errno);
    synced_ = std::chrono::steady_clock::now();
  }
}

void LogFile::refuse(std::string_view action, int error) const {
  lw::fail("cannot {} the log {}: {}", action, name(), std::generic_category().message(error));
}

}  // namespace loopwright::autotune
