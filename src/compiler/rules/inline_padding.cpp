// Has a window test its own edges, where that costs less than a padded copy of its image.
//
//   for x: P[x] = inside(x) ? X[x - 1] : 0  =>  for x, s < 3:
//   for x, s < 3: Y[x] += P[x + s] * W[s]         Y[x] += (inside(x + s) ? X[x + s - 1] : 0) * W[s]

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/leaves/find_window.h"
#include "compiler/rules/leaves/stream_plan.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

/// Lowering makes a version of a step for each edge and corner. Along an axis that a step covers more than
/// one point of, there is just a first and a last edge.
double versions_of(const Stage& reader, const Expr& read, const Piece& step) {
  const std::vector<Axis> taps = reduction_axes(reader);
  double versions = 1;
  for (const Axis& axis : reader.axes) {
    for (const Expr& index : read.args()) {
      const auto tap =
          std::ranges::find_if(taps, [&](const Axis& each) { return mentions(index, each.name); });
      if (!mentions(index, axis.name) || tap == taps.end() || contains(index, Op::Div)) continue;
      const int64_t length = step.along(reader, axis);
      versions *= static_cast<double>(std::min(ceil_div(axis.extent, length), length > 1 ? 3 : tap->extent));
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
  const Block& reader = *readers[0].block;
  const Expr read = reader.loads_of(padding).front();
  const auto slides = [&](const Axis& axis) { return slides_along(reader.stage, read, axis); };
  const bool unrolls_taps =
      find_window(draft, reader.stage) ||
      without(real_axes(reduction_axes(reader.stage)), short_axes(reader.stage)).empty();
  if (!unrolls_taps || std::ranges::none_of(reader.stage.axes, slides) || reader.loads_of(padding).size() > 1)
    return {};
  const Piece whole = Piece::whole(reader.stage);
  const std::shared_ptr<const Leaf> leaf = ranked(leaves_for(draft, view_of(tree, reader)), whole).front();
  const std::optional<Piece> step = leaf->step(whole);
  if (!step) return {};

  const double more_code = (versions_of(reader.stage, read, *step) - 1) * leaf->cost(whole).instructions;
  const double vectors = points_of(padding.axes) / static_cast<double>(draft.lanes(padding));
  const double copying = 2 * vectors * draft.target().vector_bytes / draft.target().costs.l3_bytes;
  if (cycles::cycles_for_code(more_code) > copying) return {};
  std::vector<Draft> result{draft};
  return result[0].try_add(step::Inline{padding.name()}) ? result : std::vector<Draft>();
}

}  // namespace lw::rules
