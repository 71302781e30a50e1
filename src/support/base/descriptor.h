#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <system_error>

#include "support/base/error.h"

namespace lw::inline base {

/// An open file that no child inherits by chance. Its number is none of those at which a child is handed
/// files, so handing over one never overwrites another.
class Descriptor {
 public:
  /// Takes over the result of a system call. `action` completes "cannot ...".
  Descriptor(int opened, std::string_view action)
      : number_(opened < 0 ? opened : fcntl(opened, F_DUPFD_CLOEXEC, kLowest)) {
    const int error = errno;
    if (opened >= 0) close(opened);
    if (number_ < 0) fail("cannot {}: {}", action, std::generic_category().message(error));
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  [[nodiscard]] int number() const { return number_; }

 private:
  static constexpr int kLowest = 10;

  int number_;
};

}  // namespace lw::inline base
