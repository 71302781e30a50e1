#include "compiler/ir/scalar.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "support/base/bfloat.h"

namespace lw::inline ir {
namespace {

/// An integer in the low four bits of a byte. The other bits are written as zeros, and never read.
template <bool kIsSigned>
class Nibble {
 public:
  Nibble() = default;
  template <typename Number>
  explicit Nibble(Number number) : byte_(static_cast<std::uint64_t>(static_cast<int64_t>(number)) & 15U) {}

  explicit operator int64_t() const {
    const int64_t low = byte_ & 15U;
    return kIsSigned && low >= 8 ? low - 16 : low;
  }

 private:
  std::uint8_t byte_ = 0;
};

template <typename T>
constexpr bool kIsWhole =
    std::is_integral_v<T> || std::same_as<T, Nibble<true>> || std::same_as<T, Nibble<false>>;

/// Calls `action` with a zero of the C++ type that stores `type`.
template <typename Action>
auto with_storage_type(DType type, Action action) {
  switch (type) {
    case DType::Bool: return action(bool{});
    case DType::I8: return action(std::int8_t{});
    case DType::I16: return action(std::int16_t{});
    case DType::I32: return action(std::int32_t{});
    case DType::F8E4M3FN:
    case DType::F8E4M3FNUZ:
    case DType::F8E5M2:
    case DType::F8E5M2FNUZ:
    case DType::U8: return action(std::uint8_t{});
    case DType::U16: return action(std::uint16_t{});
    case DType::U32: return action(std::uint32_t{});
    case DType::U64: return action(std::uint64_t{});
    case DType::F16: return action(Half{});
    case DType::BF16: return action(BFloat{});
    case DType::I4: return action(Nibble<true>{});
    case DType::U4: return action(Nibble<false>{});
    case DType::F32: return action(float{});
    case DType::F64: return action(double{});
    default: return action(std::int64_t{});
  }
}

template <typename T>
int64_t widened_bits(T value) {
  if constexpr (!kIsWhole<T>) {
    return std::bit_cast<int64_t>(static_cast<double>(value));
  } else {
    return static_cast<int64_t>(value);
  }
}

}  // namespace

Scalar Scalar::from_integer(DType type, int64_t value) {
  return {type, with_storage_type(type, [&]<typename T>(T) { return widened_bits(static_cast<T>(value)); })};
}

Scalar Scalar::from_real(DType type, double value) {
  if (is_integer(type)) {
    if (std::isnan(value)) return {type, 0};
    if (value <= lowest(type).real()) return lowest(type);
    if (value >= highest(type).real()) return highest(type);
  }
  return {type, with_storage_type(type, [&]<typename T>(T) { return widened_bits(static_cast<T>(value)); })};
}

Scalar Scalar::lowest(DType type) {
  if (is_float(type)) return from_real(type, -std::numeric_limits<double>::infinity());
  const int bits = bits_of(type);
  return from_integer(type,
                      is_signed_integer(type) ? static_cast<int64_t>(std::uint64_t{1} << (bits - 1)) : 0);
}

Scalar Scalar::highest(DType type) {
  if (is_float(type)) return from_real(type, std::numeric_limits<double>::infinity());
  return from_integer(type, ~lowest(type).integer());
}

Scalar Scalar::read(DType type, const void* elements, int64_t offset) {
  if (type == DType::Bool) return from_integer(type, static_cast<const std::uint8_t*>(elements)[offset]);
  return {type, with_storage_type(type, [&]<typename T>(T) {
            T element{};
            std::memcpy(&element, static_cast<const std::byte*>(elements) + (offset * sizeof(T)), sizeof(T));
            return widened_bits(element);
          })};
}

void Scalar::write(void* elements, int64_t offset) const {
  with_storage_type(type_, [&]<typename T>(T) {
    if constexpr (!kIsWhole<T>) {
      static_cast<T*>(elements)[offset] = static_cast<T>(real());
    } else {
      static_cast<T*>(elements)[offset] = static_cast<T>(bits_);
    }
  });
}

double Scalar::real() const {
  if (is_float(type_)) return std::bit_cast<double>(bits_);
  return type_ == DType::U64 ? static_cast<double>(static_cast<std::uint64_t>(bits_))
                             : static_cast<double>(bits_);
}

Scalar Scalar::cast(DType type) const {
  if (is_float(type_) || (type_ == DType::U64 && is_float(type))) return from_real(type, real());
  return from_integer(type, bits_);
}

}  // namespace lw::inline ir
