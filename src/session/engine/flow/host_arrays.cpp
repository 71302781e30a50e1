#include "session/engine/flow/host_arrays.h"
#include <bit>
#include <cmath>
#include <cstring>
#include "frontend/ops/build.h"
#include "support/base/error.h"

namespace lw::engine {
namespace {

Array uninitialised(DType type, const Shape& shape) {
  return {type, shape, allocate(static_cast<size_t>(element_count(shape) * size_of(type)))};
}

size_t bytes_from(const Array& array, size_t dimension) {
  return static_cast<size_t>(element_count(ops::part(array.shape(), dimension, array.shape().size())) *
                             size_of(array.type()));
}

}  // namespace

Array reshaped(const Array& array, Shape shape) {
  return {array.type(), std::move(shape),
          std::shared_ptr<void>(std::make_shared<Array>(array), array.data())};
}

Scalar only_element(const Array& array, std::string_view what) {
  if (array.size() != 1) fail("{} must be one number, not of shape {}", what, shape_text(array.shape()));
  return element_of(array, 0);
}

Array scalar_array(Scalar value) {
  Array array(value.type(), {});
  value.write(array.data(), 0);
  return array;
}

Array integer_array(Shape shape, std::span<const int64_t> elements) {
  Array array(DType::I64, std::move(shape));
  std::ranges::copy(elements, array.data<int64_t>());
  return array;
}

Array take_slices(const Array& array, size_t dimension, std::span<const int64_t> positions) {
  Array result = uninitialised(array.type(), ops::replaced(array.shape(), dimension, std::ssize(positions)));
  const size_t slice = bytes_from(array, dimension + 1);
  const size_t run = bytes_from(array, dimension);
  const auto* from = array.data<std::byte>();
  for (auto *to = result.data<std::byte>(), *end = to + result.bytes(); to != end; from += run) {
    for (const int64_t position : positions) to = std::copy_n(from + (position * slice), slice, to);
  }
  return result;
}

Array take_slice(const Array& array, size_t dimension, int64_t position) {
  Shape shape = array.shape();
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(dimension));
  return reshaped(take_slices(array, dimension, std::array{position}), std::move(shape));
}

Array join_arrays(std::span<const Array> parts, size_t dimension) {
  const Array& first = parts.front();
  Shape shape = ops::replaced(first.shape(), dimension, 0);
  for (const Array& part : parts) {
    if (part.type() != first.type() || part.shape().size() != shape.size() ||
        ops::replaced(part.shape(), dimension, shape[dimension]) != shape)
      fail("cannot join {}{} and {}{} along dimension {}", name_of(first.type()), shape_text(first.shape()),
           name_of(part.type()), shape_text(part.shape()), dimension);
    shape[dimension] += part.shape()[dimension];
  }
  Array result = uninitialised(first.type(), shape);
  const size_t whole = bytes_from(result, dimension);
  size_t start = 0;
  for (const Array& part : parts) {
    const size_t run = bytes_from(part, dimension);
    for (size_t row = 0, bytes = part.bytes(); row * run < bytes; ++row)
      std::memcpy(result.data<std::byte>() + (row * whole) + start, part.data<std::byte>() + (row * run),
                  run);
    start += run;
  }
  return result;
}

Array stack_arrays(std::vector<Array> parts, size_t dimension) {
  for (Array& part : parts) {
    Shape shape = part.shape();
    if (dimension > shape.size())
      fail("cannot stack a tensor of shape {} along dimension {}", shape_text(shape), dimension);
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(dimension), 1);
    part = reshaped(part, std::move(shape));
  }
  return join_arrays(parts, dimension);
}

std::vector<int64_t> sort_keys(const Array& array) {
  if (is_float8(array.type())) fail("an 8-bit float can only be moved, cast or dequantised");
  std::vector<int64_t> keys(array.size());
  for (int64_t i = 0; i < std::ssize(keys); ++i) {
    const Scalar element = element_of(array, i);
    if (!is_float(array.type())) {
      keys[i] = array.type() == DType::U64 ? element.integer() ^ INT64_MIN : element.integer();
      continue;
    }
    const auto magnitude = std::bit_cast<int64_t>(std::abs(element.real()));
    keys[i] = std::isnan(element.real()) ? INT64_MAX : (element.real() < 0 ? -magnitude : magnitude);
  }
  return keys;
}

}  // namespace lw::engine
