#pragma once

#include <cstddef>
#include <span>

#include "support/base/descriptor.h"

namespace lw::inline base {

/// Memory that a process shares with its worker, for data too large for messages. It outlasts a restart.
class WorkerMemory {
 public:
  /// Where the child finds it.
  static constexpr int kChildDescriptor = 4;

  explicit WorkerMemory(std::size_t size);
  /// The child's view, in which the first `read_only` bytes are safe from stray writes.
  static WorkerMemory of_parent(std::size_t size, std::size_t read_only);
  WorkerMemory(const WorkerMemory&) = delete;
  WorkerMemory& operator=(const WorkerMemory&) = delete;
  ~WorkerMemory();

  /// Rounds up to whole pages, of which `read_only` must consist.
  static std::size_t whole_pages(std::size_t size);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] int descriptor() const { return file_.number(); }

 private:
  WorkerMemory(int file, std::size_t size, std::size_t read_only);

  Descriptor file_;
  std::span<std::byte> bytes_;
};

}  // namespace lw::inline base
