#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "loopwright/array.h"

namespace lw::cli {

/// The Python dictionary at the start of a .npy file.
struct NpyHeader {
  loopwright::DType type = loopwright::DType::F32;
  std::size_t element_bytes = 0;
  /// The file's byte order is not this machine's.
  bool swapped = false;
  bool fortran_order = false;
  loopwright::Shape shape;
};

/// Throws loopwright::Error, whose message does not name the file.
NpyHeader parse_npy_header(std::string_view text);

std::string npy_header_of(const loopwright::Array& array);

}  // namespace lw::cli
