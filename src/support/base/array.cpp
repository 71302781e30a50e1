#include "support/base/array.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/base/error.h"
#include "support/runtime/memory.h"

namespace lw::inline base {
namespace {

struct TypeFacts {
  std::string_view name;
  int bytes;
};

// In the order of DType.
constexpr std::array<TypeFacts, 12> kTypes{{{"bool", 1},
                                            {"i8", 1},
                                            {"i16", 2},
                                            {"i32", 4},
                                            {"i64", 8},
                                            {"u8", 1},
                                            {"u16", 2},
                                            {"u32", 4},
                                            {"u64", 8},
                                            {"f32", 4},
                                            {"f64", 8},
                                            {"f16", 2}}};

}  // namespace

int size_of(DType type) { return kTypes.at(static_cast<size_t>(type)).bytes; }

std::string_view name_of(DType type) { return kTypes.at(static_cast<size_t>(type)).name; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &TypeFacts::name);
  if (found == kTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kTypes.begin());
}

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) fail("the shape {} has a negative extent", shape_text(shape));
    empty = empty || extent == 0;
    if (extent > kMaxElements / count) fail("the shape {} has more than 2^40 elements", shape_text(shape));
    count *= std::max<int64_t>(extent, 1);
  }
  return empty ? 0 : count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t d = shape.size(); d-- > 1;) strides[d - 1] = strides[d] * std::max<int64_t>(shape[d], 1);
  return strides;
}

std::string shape_text(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Array copy_of(const Array& array) {
  Array copy(array.type(), array.shape(), allocate(array.bytes()));
  std::copy_n(array.data<std::byte>(), array.bytes(), copy.data<std::byte>());
  return copy;
}

std::shared_ptr<void> allocate(size_t bytes) {
  void* memory = lw_allocate(bytes);
  if (memory == nullptr) fail("out of memory: cannot allocate {} bytes", bytes);
  return {memory, lw_free};
}

}  // namespace lw::inline base

namespace loopwright {

Array::Array(DType type, Shape shape) : type_(type), shape_(std::move(shape)), data_(lw::allocate(bytes())) {
  std::memset(data(), 0, bytes());
}

Array::Array(DType type, Shape shape, std::shared_ptr<void> data)
    : type_(type), shape_(std::move(shape)), data_(std::move(data)) {
  // `size` refuses a negative extent.
  if (size() > 0 && data_ == nullptr)
    lw::fail("an array of shape {} cannot wrap null", lw::shape_text(shape_));
}

std::int64_t Array::size() const { return lw::element_count(shape_); }

std::size_t Array::bytes() const { return static_cast<std::size_t>(size()) * lw::size_of(type_); }

}  // namespace loopwright
