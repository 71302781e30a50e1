#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "loopwright/array.h"

struct zip;

namespace lw::cli {

/// NumPy's archive of named arrays, compressed or not. The messages of its errors do not name the file.
class NpzArchive {
 public:
  /// Whether a stream starts like one. Takes nothing from it.
  static bool starts(std::istream& file);

  /// Reads the whole stream, which may be a pipe.
  explicit NpzArchive(std::istream& file);
  NpzArchive(const NpzArchive&) = delete;
  NpzArchive& operator=(const NpzArchive&) = delete;
  ~NpzArchive() = default;

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// `name` is one of `names()`.
  [[nodiscard]] loopwright::Array read(const std::string& name) const;

 private:
  std::string bytes_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> names_;
};

}  // namespace lw::cli
