#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace lw::inline base {

/// An element of bf16. Any other number becomes one by way of a float, as in NumPy and PyTorch.
class BFloat {
 public:
  static constexpr std::uint16_t kNaN = 0x7fc0;

  BFloat() = default;
  template <typename Number>
  explicit BFloat(Number number) {
    const auto single = static_cast<float>(number);
    const auto all = std::bit_cast<std::uint32_t>(single);
    // Adding the lowest bit that stays makes a tie go to the even neighbour.
    bits_ = std::isnan(single) ? kNaN : (all + 0x7fffU + ((all >> 16U) & 1U)) >> 16U;
  }

  operator double() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16U); }
  [[nodiscard]] std::uint16_t bits() const { return bits_; }

 private:
  std::uint16_t bits_ = 0;
};

}  // namespace lw::inline base
