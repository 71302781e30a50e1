#include "lower/addressing.h"

#include "base/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/region.h"

namespace lw {

Addressing::Addressing(const LoopTree& tree) {
  for (const Tensor& tensor : tree.tensors) {
    if (tensor.role != Role::Temporary) {
      layouts_[tensor.name] = {.origin = std::vector<Expr>(tensor.shape.size(), 0),
                               .strides = tensor.strides,
                               .elements = tensor.footprint()};
    } else if (const auto storage = tree.storage.find(tensor.name); storage != tree.storage.end()) {
      layouts_[tensor.name] = lay_out(tensor, storage->second, tree.find_block(tensor.name));
    }
  }
}

Addressing::Layout Addressing::lay_out(const Tensor& tensor, const Storage& storage,
                                       const PlacedBlock& writer) {
  Layout layout{.strides = Shape(tensor.shape.size()), .panel = storage.panel, .fold = storage.fold};
  Shape extents;
  for (size_t d = 0; d < tensor.shape.size(); ++d) {
    const Span written =
        span_of(writer.block->bindings[d], tensor.shape[d], writer.path, storage_depth(writer));
    layout.origin.push_back(written.first);
    extents.push_back(written.width);
  }
  if (const auto fold = storage.fold)
    extents[fold->dimension] = std::min(extents[fold->dimension], fold->size);
  layout.elements = 1;
  if (const auto panel = storage.panel) {
    extents[panel->dimension] = ceil_div(extents[panel->dimension], panel->size);
    layout.elements = panel->size;
  }
  for (auto d = storage.order.rbegin(); d != storage.order.rend(); ++d) {
    layout.strides[*d] = layout.elements;
    layout.elements *= extents[*d];
  }
  return layout;
}

Expr Addressing::offset(Symbol tensor, const std::vector<Expr>& indices) const {
  const Layout& layout = layouts_.at(tensor);
  Expr offset = 0;
  for (size_t d = 0; d < indices.size(); ++d) {
    Expr index = layout.origin[d] == 0 ? indices[d] : indices[d] - layout.origin[d];
    if (layout.fold && layout.fold->dimension == d) index = index % layout.fold->size;
    if (layout.panel && layout.panel->dimension == d) {
      offset = offset + index % layout.panel->size;
      index = index / layout.panel->size;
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

}  // namespace lw
