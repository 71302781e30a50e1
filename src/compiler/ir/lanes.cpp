#include "compiler/ir/lanes.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"

namespace lw::inline ir {

int lane_bytes(std::span<const Expr> values) {
  constexpr int kWord = 4;
  int bytes = size_of(values.front().type());
  if (bytes >= kWord) return bytes;
  for (const Expr& value : values) {
    visit(value, [&](const Expr& part) {
      // Index arithmetic stays scalar, unless it is on data.
      if (part.type() == DType::I64 && !part.is_load() && part.op() != Op::Cast) return;
      // Arithmetic on f16 is done in f32.
      bytes = std::max(bytes, is_float(part.type()) ? kWord : size_of(part.type()));
    });
  }
  return std::min(bytes, kWord);
}

std::optional<LanePattern> lane_pattern(const Expr& offset, Symbol lane, int lanes) {
  Linear uniform = Linear::of(offset);
  const Linear varying = uniform.take_terms_with(lane);
  const std::optional<int64_t> stride = varying.slope(lane);
  // Distances that are bounded can be multiplied and subtracted below without overflow.
  if (stride && !Interval{*stride, *stride}.is_bounded()) return std::nullopt;
  const Expr distance = varying.expr();
  std::vector<int64_t> distances;
  for (int i = 0; i < lanes; ++i) {
    const std::optional<int64_t> value =
        stride ? i * *stride : simplify(substitute(distance, {{lane, i}})).as_integer();
    if (!value || !Interval{*value, *value}.is_bounded()) return std::nullopt;
    distances.push_back(*value);
  }
  const auto [least, most] = std::ranges::minmax(distances);
  if (most - least >= int64_t{kMaxShuffledVectors} * lanes) return std::nullopt;
  LanePattern pattern{uniform.add({.constant = least}).expr()};
  for (const int64_t value : distances) pattern.places.push_back(static_cast<int>(value - least));
  return pattern;
}

}  // namespace lw::inline ir
