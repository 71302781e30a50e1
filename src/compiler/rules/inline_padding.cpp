// Has a window test its own edges, where that costs less than a padded copy of its image.
//
//   for x: P[x] = inside(x) ? X[x - 1] : 0  =>  for x, s < 3: Y[x] += (inside(x + s) ? X[x + s - 1] : 0) *
//   W[s] for x, s < 3: Y[x] += P[x + s] * W[s]

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/leaves/find_window.h"
#include "compiler/rules/leaves/leaf.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

/// Lowering makes a version of the tile for each edge and corner. A tile is one point along all but its row.
double versions_of(const Window& window) {
  double versions = 1;
  for (const Axis& axis : without(window.stage.axes, {window.channels})) {
    for (const Expr& index : window.image.args()) {
      const auto is_tap = [&](const Axis& tap) { return mentions(index, tap.name); };
      const auto tap = std::ranges::find_if(window.taps, is_tap);
      if (!mentions(index, axis.name) || tap == window.taps.end()) continue;
      versions *= static_cast<double>(std::min(axis.extent, axis.name == window.row.name ? 3 : tap->extent));
    }
  }
  return versions;
}

}  // namespace

std::vector<Draft> inline_padding(const Draft& draft, const Block& block) {
  const LoopTree& tree = draft.tree();
  const Stage& padding = block.stage;
  const std::vector<PlacedBlock> readers = tree.readers_of(padding);
  if (padding.reduction || padding.is_recurrence() || padding.outputs.size() > 1 ||
      padding.values[0].op() != Op::Select || !is_computed_in_run(tree, padding.name()) ||
      draft.has_hint(padding.name(), Hint::Kind::Root) || readers.size() != 1) {
    return {};
  }
  const std::optional<Window> window = find_window(draft, readers[0].block->stage);
  if (!window || window->image.name() != padding.name()) return {};

  Leaves leaves;
  add_window(leaves, draft, view_of(tree, *readers[0].block));
  const double more_code =
      (versions_of(*window) - 1) * leaves.front()->cost(Piece::whole(window->stage)).instructions;
  const double vectors = points_of(padding.axes) / static_cast<double>(draft.lanes(padding));
  const double copying = 2 * vectors * draft.target().vector_bytes / draft.target().costs.l3_bytes;
  if (cycles::cycles_for_code(more_code) > copying) return {};
  std::vector<Draft> result{draft};
  return result[0].try_add(step::Inline{padding.name()}) ? result : std::vector<Draft>();
}

}  // namespace lw::rules
