#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "loopwright/array.h"

namespace lw::inline base {

using loopwright::Array;
using loopwright::DType;
using loopwright::Shape;
using std::int64_t;
using std::size_t;

/// No tensor has more elements, so index arithmetic has room to spare in 64 bits.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

#if defined(__aarch64__)
using Half = __fp16;
#else
using Half = _Float16;
#endif

int size_of(DType type);
/// The bits that hold a value, which may be fewer than an element takes in memory.
int bits_of(DType type);
/// "f32", "i64", "bool": the name in kernel text.
std::string_view name_of(DType type);
std::optional<DType> dtype_named(std::string_view name);

inline bool is_float(DType type) { return type >= DType::F32 && type <= DType::BF16; }
/// Whether it is a float of 16 bits, on which arithmetic is done in f32.
inline bool is_half(DType type) { return type == DType::F16 || type == DType::BF16; }
/// The 8-bit floats are only stored. To the compiler each is a byte, and so counts as an unsigned integer.
inline bool is_float8(DType type) { return type >= DType::F8E4M3FN; }
inline bool is_signed_integer(DType type) {
  return (type >= DType::I8 && type <= DType::I64) || type == DType::I4;
}
inline bool is_integer(DType type) { return type != DType::Bool && !is_float(type); }

/// Refuses a negative extent, and more than kMaxElements.
int64_t element_count(const Shape& shape);
Shape row_major_strides(const Shape& shape);
/// "[1, 3, 224, 224]"
std::string shape_text(const Shape& shape);

/// An array with elements of its own.
Array copy_of(const Array& array);

/// Uninitialised, aligned memory from the runtime's allocator.
std::shared_ptr<void> allocate(size_t bytes);

/// The same for memory of which little may ever be used. It takes up only the pages that are touched.
std::shared_ptr<void> reserve(size_t bytes);

/// Gives the whole pages among some bytes back to the system. They stay allocated, but lose their contents.
void discard(void* start, size_t bytes);

}  // namespace lw::inline base
