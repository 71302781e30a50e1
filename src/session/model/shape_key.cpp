#include "session/model/shape_key.h"
#include <bit>
#include <cmath>

namespace lw::model {
namespace {

int64_t number_for(Scalar element) {
  const double value = element.real();
  const bool is_whole = value == std::trunc(value) && std::abs(value) <= kLargestOpenNumber &&
                        !(value == 0 && std::signbit(value));
  return is_float(element.type()) && is_whole ? static_cast<int64_t>(value) : element.integer();
}

void add_shape(const Shape& shape, ShapeKey& key) {
  key.ranks.push_back(std::ssize(shape));
  key.numbers.insert(key.numbers.end(), shape.begin(), shape.end());
}

}  // namespace

std::vector<Shape> ShapeKey::shapes() const {
  std::vector<Shape> result;
  auto next = numbers.begin();
  for (const int64_t rank : ranks) {
    result.emplace_back(next, next + rank);
    next += rank;
  }
  return result;
}

ShapeKey key_of(std::span<const Array* const> inputs, std::span<const size_t> deciding) {
  ShapeKey key;
  for (const Array* input : inputs) add_shape(input->shape(), key);
  for (const size_t position : deciding) {
    const Array& input = *inputs[position];
    for (int64_t i = 0, count = input.size(); i < count; ++i)
      key.numbers.push_back(number_for(Scalar::read(input.type(), input.data(), i)));
  }
  return key;
}

ShapeKey key_of(const std::vector<Shape>& shapes) {
  ShapeKey key;
  for (const Shape& shape : shapes) add_shape(shape, key);
  return key;
}

Scalar element_for(int64_t number, DType type) {
  const bool is_bits = is_float(type) && (number > kLargestOpenNumber || number < -kLargestOpenNumber);
  return is_bits ? Scalar::from_real(type, std::bit_cast<double>(number))
                 : Scalar::from_integer(type, number);
}

}  // namespace lw::model
