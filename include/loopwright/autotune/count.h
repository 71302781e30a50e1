#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

#include "loopwright/export.h"

namespace loopwright::autotune {

/// The size of a space, or an index into one: a natural number of any length.
class LOOPWRIGHT_API Count {
 public:
  Count() = default;
  Count(std::integral auto number) : Count(parse(std::to_string(number))) {}
  /// Throws Error unless `digits` are decimal digits.
  static Count parse(const std::string& digits);

  /// In decimal.
  [[nodiscard]] const std::string& text() const { return digits_; }
  /// Nothing from 2^64 on.
  [[nodiscard]] std::optional<std::uint64_t> exact() const;
  [[nodiscard]] double approximate() const;

  friend bool operator==(const Count&, const Count&) = default;
  friend std::strong_ordering operator<=>(const Count& a, const Count& b) {
    return a.digits_.size() == b.digits_.size() ? a.digits_ <=> b.digits_
                                                : a.digits_.size() <=> b.digits_.size();
  }

 private:
  std::string digits_ = "0";
};

}  // namespace loopwright::autotune
