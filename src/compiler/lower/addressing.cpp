#include "compiler/lower/addressing.h"

#include <algorithm>

#include "compiler/ir/open_sizes.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/region.h"
#include "support/base/arithmetic.h"
#include "support/runtime/memory.h"

namespace lw::lower {
namespace {

// Addresses that lie multiples of this apart compete for a few sets of a cache.
constexpr int64_t kCacheSetPeriod = 2048;

/// Whether a dimension's index is just an unrolled loop, where a stage is written or read during a run.
bool is_unrolled_along(const LoopTree& tree, const PlacedBlock& writer, size_t dimension) {
  const auto is_unrolled = [](const Expr& index, const Path& path) {
    const Expr plain = simplify(index, ranges_of(path));
    return std::ranges::any_of(path, [&](const Loop* loop) {
      return loop->kind == LoopKind::Unrolled && plain == Expr::var(loop->var);
    });
  };
  const Stage& stage = writer.block->stage;
  if (is_known_at_load(tree, stage.name())) return false;
  for (const auto& [reader, path] : tree.readers_of(stage)) {
    for (const Expr& load : reader->loads_of(stage)) {
      if (is_unrolled(reader->bind(load.arg(dimension)), path)) return true;
    }
  }
  return is_unrolled(writer.block->bindings[dimension], writer.path);
}

}  // namespace

Addressing::Addressing(const LoopTree& tree) {
  for (const Tensor& tensor : tree.tensors) {
    if (tensor.role != Role::Temporary) {
      layouts_[tensor.name] = {
          .origin = std::vector<Expr>(tensor.shape.size(), 0),
          .strides = tensor.unpadded ? tensor.unpadded->strides : sizes_of(tensor.strides),
          .elements = tensor.footprint(),
          .start = tensor.unpadded ? tensor.unpadded->offset : Expr(0),
          .shift = tensor.unpadded ? tensor.unpadded->shift : std::nullopt};
    } else if (const auto storage = tree.storage.find(tensor.name); storage != tree.storage.end()) {
      layouts_[tensor.name] = lay_out(tree, tensor, storage->second);
    }
  }
}

Addressing::Layout Addressing::lay_out(const LoopTree& tree, const Tensor& tensor, const Storage& storage) {
  const PlacedBlock writer = tree.find_block(tensor.name);
  Layout layout{.strides = std::vector<Expr>(tensor.shape.size(), 0),
                .panel = storage.panel,
                .interleave = storage.interleave,
                .fold = storage.fold};
  const bool is_shared = writer.block->is_cooperative;
  Shape extents;
  for (size_t d = 0; d < tensor.shape.size(); ++d) {
    // A shared tile is whole even at the tensor's end.
    const Span written = span_of(writer.block->bindings[d], is_shared ? kMaxElements : tensor.shape[d],
                                 writer.path, storage_depth(writer));
    layout.origin.push_back(written.first);
    extents.push_back(written.width);
  }
  if (const auto fold = storage.fold)
    extents[fold->dimension] = std::min(extents[fold->dimension], fold->size);
  layout.elements = 1;
  for (const std::optional<Storage::Cut>& cut : {storage.panel, storage.interleave}) {
    if (!cut) continue;
    extents[cut->dimension] = ceil_div(extents[cut->dimension], cut->size);
    layout.elements *= cut->size;
  }
  for (auto d = storage.order.rbegin(); d != storage.order.rend(); ++d) {
    const int64_t bytes = layout.elements * size_of(tensor.type);
    if (!is_shared && bytes % kCacheSetPeriod == 0 && is_unrolled_along(tree, writer, *d))
      layout.elements += LW_ALIGNMENT / size_of(tensor.type);
    // With a single slice, no index need be worked out.
    layout.strides[*d] = extents[*d] == 1 ? 0 : layout.elements;
    layout.elements *= extents[*d];
    if (d == storage.order.rbegin()) layout.elements += storage.row_gap;
  }
  if (writer.block->is_double_buffered) {
    layout.start = Expr::var(writer.path[attach_depth(writer) - 1]->var) % 2 * layout.elements;
    layout.elements *= 2;
  }
  return layout;
}

Expr Addressing::offset(Symbol tensor, const std::vector<Expr>& indices) const {
  const Layout& layout = layouts_.at(tensor);
  Expr offset = layout.start;
  if (layout.shift)
    offset = offset +
             flatten(Expr::load(layout.shift->counts, DType::I64, {indices.front()})) * layout.shift->stride;
  for (size_t d = 0; d < indices.size(); ++d) {
    Expr index = layout.origin[d] == 0 ? indices[d] : indices[d] - layout.origin[d];
    if (layout.fold && layout.fold->dimension == d) index = index % layout.fold->size;
    int64_t step = 1;
    for (const std::optional<Storage::Cut>& cut : {layout.interleave, layout.panel}) {
      if (!cut) continue;
      if (cut->dimension == d) {
        offset = offset + (step == 1 ? index % cut->size : index % cut->size * step);
        index = index / cut->size;
      }
      step *= cut->size;
    }
    offset = offset + index * layout.strides[d];
  }
  return offset;
}

Expr Addressing::flatten(const Expr& expr) const {
  return rewrite(expr, [&](const Expr& node) {
    return node.is_load() ? Expr::load(node.name(), node.type(), {offset(node.name(), node.args())}) : node;
  });
}

}  // namespace lw::lower
