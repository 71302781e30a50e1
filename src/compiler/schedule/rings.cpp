#include "compiler/schedule/rings.h"
#include <algorithm>
#include "compiler/ir/recurrences.h"
#include "compiler/ir/simplify.h"

namespace lw::inline schedule {

int64_t last_slices_read(const Block& reader, const Stage& stage, size_t dimension) {
  const Axis& axis = stage.axes[dimension];
  int64_t slices = 0;
  for (const Read& read : reader.reads_of(stage)) {
    const Expr& index = read.load.arg(dimension);
    slices = std::max(slices, read.values_of(axis.is_backward ? index + 1 : axis.size() - index).hi);
  }
  return std::min(slices, axis.extent);
}

std::optional<size_t> time_axis_of(const LoopTree& tree, Symbol stage) {
  const PlacedBlock placed = tree.find_block(stage);
  const Block& block = *placed.block;
  const std::vector<Read> reads = block.reads_of(block.stage);
  for (size_t d = 0; d < block.stage.axes.size(); ++d) {
    const auto moves = [&](const Read& read) {
      return read.values_of(read.load.arg(d) - block.stage.axes[d].var()) != Interval{0, 0};
    };
    if (block.is_merged ? Linear::of(block.bindings[d]).slope(placed.path.front()->var) != 0
                        : std::ranges::any_of(reads, moves))
      return d;
  }
  return std::nullopt;
}

std::optional<RingNeeds> ring_needs(const LoopTree& tree, Symbol stage, size_t dimension) {
  const Block& writer = *tree.find_block(stage).block;
  const Axis& axis = writer.stage.axes[dimension];
  const Linear position = Linear::of(writer.bindings[dimension]);
  const auto is_temporary = [&](Symbol name) { return tree.storage.contains(name); };
  if (position.terms.size() != 1 || !std::ranges::all_of(writer.stage.outputs, is_temporary))
    return std::nullopt;
  const Symbol loop = position.terms.front().atom.name();

  RingNeeds needs{dimension};
  for (const auto& [reader, path] : tree.readers_of(writer.stage)) {
    if (std::ranges::count(path, loop, &Loop::var) == 0) {
      needs.kept = std::max(needs.kept, last_slices_read(*reader, writer.stage, dimension));
      continue;
    }
    for (const Expr& load : reader->loads_of(writer.stage)) {
      const Expr back = count_along(axis, writer.bindings[dimension]) -
                        count_along(axis, reader->bind(load.arg(dimension)));
      const Ranges ranges = ranges_of(path);
      needs.reach = std::max(needs.reach, std::min(ranges.of(simplify(back, ranges)).hi, axis.extent));
    }
  }
  return 2 * needs.safe_size() <= axis.extent ? std::optional(needs) : std::nullopt;
}

}  // namespace lw::inline schedule
