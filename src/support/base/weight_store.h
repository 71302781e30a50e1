#pragma once

#include "support/base/array.h"

// Kernels read packed copies of most weights, but a new shape is compiled from the weights as the model has
// them. Those therefore wait in nameless files of this process's own, which take memory only while they are
// read. Nothing that happens to the model's files can reach them.

namespace lw::inline base {

/// No more bytes than these are worth a file.
inline constexpr size_t kMostSmallWeightBytes = 64 << 10;

/// An equal array that must not be written. Equal large arrays get the same address, for as long as one of
/// them lives. It stays in memory if the user's cache folder cannot take it.
Array stored_weight(const Array& array);

/// Gives back the memory that reading a stored weight has taken. It does nothing to any other array.
void page_out(const Array& array);

/// Pages a weight out at the end of a scope that reads all of it.
class PageOutAfter {
 public:
  explicit PageOutAfter(Array array) : array_(std::move(array)) {}
  PageOutAfter(const PageOutAfter&) = delete;
  PageOutAfter& operator=(const PageOutAfter&) = delete;
  ~PageOutAfter() { page_out(array_); }

 private:
  Array array_;
};

}  // namespace lw::inline base
