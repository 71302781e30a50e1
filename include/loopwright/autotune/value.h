#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>

#include "loopwright/export.h"

namespace loopwright::autotune {

/// What a parameter can be. Values of different types are different, even 1 and 1.0.
class LOOPWRIGHT_API Value {
 public:
  using Variant = std::variant<std::int64_t, double, bool, std::string>;

  Value() = default;
  Value(bool flag) : variant_(flag) {}
  Value(std::signed_integral auto integer) : variant_(std::int64_t{integer}) {}
  Value(std::unsigned_integral auto integer) : variant_(to_signed(integer)) {}
  Value(double real) : variant_(real) {}
  Value(std::string text) : variant_(std::move(text)) {}
  Value(const char* text) : variant_(std::string(text)) {}

  [[nodiscard]] const Variant& variant() const { return variant_; }
  /// Of an integer or a bool; throws Error for any other.
  [[nodiscard]] std::int64_t integer() const;
  /// Of anything but a string, for which it throws Error.
  [[nodiscard]] double number() const;
  /// As Python's `str` gives it: 4, 0.5, 2.0, True, a string without quotes.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const Value&, const Value&) = default;

 private:
  static std::int64_t to_signed(std::uint64_t integer);

  Variant variant_;
};

}  // namespace loopwright::autotune
