#pragma once

#include <string>
#include <vector>

#include "compiler/lower/stmt.h"

namespace lw::lower {

/// A flat array that a program reads or writes.
struct Buffer {
  enum class Place : std::uint8_t {
    /// Passed by the caller, in the order of Computation::arguments().
    Argument,
    /// Computed from constants by `prepare`; the caller keeps it, and passes it after the arguments.
    Prepared,
    /// Small enough for the stack, or for registers.
    Stack,
    /// In the workspace, once.
    Workspace,
    /// In the workspace, once for each worker.
    PerWorker,
    /// In the memory that the threads of a GPU's block share.
    Block,
  };

  Symbol name;
  DType type;
  int64_t elements;
  Place place;
  /// For Workspace, PerWorker and Block: bytes from the start of that part of the memory.
  int64_t offset = 0;
  /// Whether it may end before `elements` do, as an array of open size does.
  bool is_unpadded = false;

  [[nodiscard]] int64_t bytes() const { return elements * size_of(type); }
};

/// What a caller must know to run a program.
struct Signature {
  /// The size of each Prepared buffer.
  std::vector<size_t> prepared_bytes;
  /// Programs with equal keys prepare equal buffers from equal constants.
  std::string prepared_key;
  // Of the workspace.
  int64_t common_bytes = 0;
  int64_t per_worker_bytes = 0;

  [[nodiscard]] size_t workspace_bytes(int threads) const {
    return static_cast<size_t>(common_bytes + (per_worker_bytes * threads));
  }
};

struct Program {
  /// Arguments first, then Prepared buffers, then the rest.
  std::vector<Buffer> buffers;
  Signature signature;
  /// Runs once, at load time, and reads only the arguments that are constants.
  Body prepare;
  Body run;

  [[nodiscard]] const Buffer& buffer(Symbol name) const;
};

/// The loops, for people to read.
std::string to_text(const Program& program);
std::string to_text(const Body& body);

}  // namespace lw::lower
