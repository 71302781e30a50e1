#include "session/engine/corner.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace lw::engine {
namespace {

struct Block {
  std::byte* data;
  std::span<const int64_t> shape;
  size_t bytes;

  [[nodiscard]] Block row(int64_t index) const {
    const size_t each = bytes / shape.front();
    return {data + (index * each), shape.subspan(1), each};
  }
};

void copy(const Block& from, const Block& to) {
  if (from.shape.empty() || std::ranges::equal(from.shape.subspan(1), to.shape.subspan(1))) {
    std::memcpy(to.data, from.data, std::min(from.bytes, to.bytes));
    return;
  }
  for (int64_t index = 0; index < std::min(from.shape.front(), to.shape.front()); ++index)
    copy(from.row(index), to.row(index));
}

}  // namespace

void copy_corner(const Array& from, const Array& to) {
  if (from.size() == 0 || to.size() == 0) return;
  copy({from.data<std::byte>(), from.shape(), from.bytes()}, {to.data<std::byte>(), to.shape(), to.bytes()});
}

}  // namespace lw::engine
