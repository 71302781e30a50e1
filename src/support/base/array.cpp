#include "support/base/array.h"

#include <fmt/format.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/base/error.h"
#include "support/runtime/memory.h"

namespace lw::inline base {
namespace {

struct TypeFacts {
  std::string_view name;
  int bits;
};

// In the order of DType.
constexpr auto kTypes = std::to_array<TypeFacts>({{"bool", 8},
                                                  {"i8", 8},
                                                  {"i16", 16},
                                                  {"i32", 32},
                                                  {"i64", 64},
                                                  {"u8", 8},
                                                  {"u16", 16},
                                                  {"u32", 32},
                                                  {"u64", 64},
                                                  {"f32", 32},
                                                  {"f64", 64},
                                                  {"f16", 16},
                                                  {"bf16", 16},
                                                  {"i4", 4},
                                                  {"u4", 4},
                                                  {"f8e4m3fn", 8},
                                                  {"f8e4m3fnuz", 8},
                                                  {"f8e5m2", 8},
                                                  {"f8e5m2fnuz", 8}});

}  // namespace

int bits_of(DType type) { return kTypes.at(static_cast<size_t>(type)).bits; }

int size_of(DType type) { return (bits_of(type) + 7) / 8; }

std::string_view name_of(DType type) { return kTypes.at(static_cast<size_t>(type)).name; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &TypeFacts::name);
  const auto type = static_cast<DType>(found - kTypes.begin());
  return found == kTypes.end() || is_float8(type) ? std::nullopt : std::optional(type);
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

std::shared_ptr<void> reserve(size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) fail("out of memory: cannot reserve {} bytes", bytes);
  // A huge page would make the gaps take up memory too.
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return {memory, [bytes](void* start) { munmap(start, bytes); }};
}

void discard(void* start, size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  if (std::align(page, page, start, bytes) != nullptr) madvise(start, bytes / page * page, MADV_DONTNEED);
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
