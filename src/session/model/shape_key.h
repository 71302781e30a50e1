#pragma once

#include <span>
#include "compiler/ir/scalar.h"
#include "support/base/array.h"

namespace lw::model {

/// What a plan depends on.
struct ShapeKey {
  /// Of each input.
  Shape ranks;
  /// The sizes of all inputs, and then the elements of those that decide a shape.
  Shape numbers;

  /// Whether each number stands for the same thing in both.
  [[nodiscard]] bool is_like(const ShapeKey& other) const {
    return ranks == other.ranks && numbers.size() == other.numbers.size();
  }
  [[nodiscard]] std::vector<Shape> shapes() const;

  friend bool operator==(const ShapeKey&, const ShapeKey&) = default;
};

/// `deciding` has the positions of the inputs that decide a shape.
ShapeKey key_of(std::span<const Array* const> inputs, std::span<const size_t> deciding);
/// For a model in which none does.
ShapeKey key_of(const std::vector<Shape>& shapes);

/// No larger number is ever open. A float that is not such a whole number is in a key as its bits.
inline constexpr int64_t kLargestOpenNumber = (int64_t{1} << 31) - 1;

/// The element of this type that a number of a key stands for.
Scalar element_for(int64_t number, DType type);

}  // namespace lw::model
