#pragma once

#include "support/base/array.h"

namespace lw::inline ir {

/// One value of any element type.
class Scalar {
 public:
  Scalar() = default;
  /// Converts as Op::Cast does from i64.
  static Scalar from_integer(DType type, int64_t value);
  /// Converts as Op::Cast does from f64.
  static Scalar from_real(DType type, double value);
  /// The least and greatest values of a type; infinite for floats.
  static Scalar lowest(DType type);
  static Scalar highest(DType type);

  static Scalar read(DType type, const void* elements, int64_t offset);
  void write(void* elements, int64_t offset) const;

  [[nodiscard]] DType type() const { return type_; }
  /// The value of a bool or an integer (a u64 wraps); the bits of a float, widened to f64.
  [[nodiscard]] int64_t integer() const { return bits_; }
  /// The value of any type.
  [[nodiscard]] double real() const;
  [[nodiscard]] Scalar cast(DType type) const;

  /// Bit for bit: NaN equals itself, and 0 differs from -0.
  friend bool operator==(const Scalar&, const Scalar&) = default;

 private:
  Scalar(DType type, int64_t bits) : type_(type), bits_(bits) {}

  DType type_ = DType::I64;
  int64_t bits_ = 0;
};

}  // namespace lw::inline ir
