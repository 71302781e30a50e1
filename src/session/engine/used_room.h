#pragma once

#include <span>
#include <vector>
#include "support/base/array.h"

namespace lw::engine {

/// How much of the room for open sizes some runs have touched. A wide image and a tall one touch different
/// pages, so many shapes together may hold far more memory than any one of them needs.
class UsedRoom {
 public:
  /// Notes a run. Returns whether the runs so far hold several times the memory of the largest.
  bool add(std::span<const int64_t> open_sizes);

 private:
  /// The sizes of the runs that no other run covers.
  std::vector<Shape> corners_;
};

/// The product of the sizes, with 0 counted as 1. A run's work and memory roughly follow it.
double volume_of(std::span<const int64_t> open_sizes);

}  // namespace lw::engine
