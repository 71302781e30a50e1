#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "loopwright/export.h"

namespace loopwright {

/// An element type. Bool takes one byte, which holds 0 or 1. F16 is IEEE 754's 16-bit float, and BF16 is the
/// upper half of an F32. I4 and U4 each take the low four bits of a byte. The 8-bit floats are ONNX's.
enum class DType : std::uint8_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F32,
  F64,
  F16,
  BF16,
  I4,
  U4,
  F8E4M3FN,
  F8E4M3FNUZ,
  F8E5M2,
  F8E5M2FNUZ
};

using Shape = std::vector<std::int64_t>;

/// A dense, row-major array. Copies share their elements.
class LOOPWRIGHT_API Array {
 public:
  /// Allocates elements, all zero.
  Array(DType type, Shape shape);
  /// Wraps existing elements, and keeps `data` alive as long as any copy. Null is only for no elements.
  Array(DType type, Shape shape, std::shared_ptr<void> data);

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::size_t bytes() const;

  template <typename T = void>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_.get());
  }

 private:
  DType type_;
  Shape shape_;
  std::shared_ptr<void> data_;
};

}  // namespace loopwright
