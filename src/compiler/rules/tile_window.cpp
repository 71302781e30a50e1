// Tiles a pool or a depthwise convolution so that a loaded pixel serves every tap of its row.
//
//   for y, x, c, r < 3, s < 3:                       =>  parallel y: for x by 10, c by 8:
//     Y[y, x, c] += X[y + r, x + s, c] * W[r, s, c]        unroll r, 10 x, s:
//                                                            sums[x] += X[y + r, x + s, c:] * W[r, s, c:]
//                                                          unroll 10 x: Y[y, x, c : c + 8] = sums[x]

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"
#include "compiler/rules/windows.h"
#include "support/runtime/memory.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

// Threads divide an image this small by channels, as they do in the matrix products around it, so that each
// finds its part in its own cache.
constexpr double kFewPixelsPerThread = 48;

/// Up to twice as many parts, if that gives the threads more even shares of an extent.
int64_t fair_parts(int64_t extent, int64_t parts, int64_t threads) {
  const auto longest_share = [&](int64_t count) {
    const int64_t each = ceil_div(extent, count);
    return ceil_div(ceil_div(extent, each), threads) * each;
  };
  int64_t best = std::min(extent, parts);
  for (int64_t count = best + 1; count <= std::min(extent, 2 * parts); ++count) {
    if (longest_share(count) < longest_share(best)) best = count;
  }
  return best;
}

/// Gives each chunk all pixels of some channels, in whole lines of the cache.
void share_channels(Draft& draft, const Window& window, const WindowLoops& loops, const Expr& vectors,
                    int64_t chunks) {
  const Target& target = draft.target();
  const int64_t vectors_in_line = std::max(1, LW_ALIGNMENT / target.vector_bytes);
  const int64_t lines =
      ceil_div(window.channels.extent, vectors_in_line * draft.lanes(window.stage.values[0].type()));
  const Expr parts =
      draft.hole({Kind::Parallel, window.stage.name()}, "chunks", ladder(std::min(lines, 4 * chunks)),
                 fair_parts(lines, chunks, target.threads));
  const Halves blocks =
      split(draft, loops.channels, ceil_div(ceil_div(lines, parts) * vectors_in_line, vectors));
  step::Reorder order{{blocks.outer}};
  order.loops.insert(order.loops.end(), loops.outer.begin(), loops.outer.end());
  order.loops.push_back(loops.pixels);
  draft.add(order);
  draft.add(step::Parallel{{blocks.outer}});
  draft.compute_sites[window.stage.name()] = {{ComputeSite{blocks.outer}}};
}

/// Gives each chunk whole rows.
void share_rows(Draft& draft, const Window& window, const WindowLoops& loops, int64_t chunks) {
  const Symbol name = window.stage.name();
  const Expr row_inside = draft.flag({Kind::Other, name}, "row_inside", false);
  draft.add(step::Reorder{{loops.channels, loops.pixels}}, row_inside);
  const std::vector<Axis> outer = real_axes(window.outer);
  if (outer.empty()) {
    if (chunks > 1) draft.add(step::Parallel{{loops.pixels}}, !row_inside);
    if (chunks > 1) draft.add(step::Parallel{{loops.channels}}, row_inside);
    return;
  }
  if (chunks > 1 && outer.size() == 1) chunks = fair_parts(outer[0].extent, chunks, draft.target().threads);
  draft.compute_sites[name] = {{ComputeSite{distribute(draft, name, loops.outer, chunks).front()}}};
}

}  // namespace

std::vector<Draft> tile_window(const Draft& draft, const Block& block) {
  const std::optional<Window> window = find_window(draft, block.stage);
  if (!window) return {};
  const Symbol name = block.stage.name();
  const Target& target = draft.target();
  const int64_t lanes = draft.lanes(block.stage.values[0].type());

  Draft copied = draft;
  const int64_t all_vectors = window->channels.extent / lanes;
  const int64_t period = window->period;
  const Expr vectors = copied.hole({Kind::Vector, name}, "vectors",
                                   ladder(period > 1 ? 1 : std::min<int64_t>(4, all_vectors)), 1) *
                       period;
  const WindowLoops loops = tile_registers(copied, *window, vectors);
  copied.estimated_cycles += cycles_of(draft, *window);
  const int64_t chunks = cycles::chunks_for(target, cycles_of(draft, *window));
  const double pixels = points_of(window->outer) * static_cast<double>(window->row.extent);
  if (chunks > 1 && all_vectors >= 2 * chunks && pixels < kFewPixelsPerThread * target.threads) {
    share_channels(copied, *window, loops, vectors, chunks);
  } else {
    share_rows(copied, *window, loops, chunks);
  }
  if (!window->is_padded) return {copied};

  // Inlined padding costs no copy, but a version of the tile for each edge; which wins depends on the shape.
  const Stage& padding = draft.tree().find_block(window->image.name()).block->stage;
  Draft inlined = copied;
  if (!inlined.try_add(step::Inline{padding.name()})) return {copied};
  copied.estimated_cycles += points_of(padding.axes) / static_cast<double>(lanes);
  return {inlined, copied};
}

}  // namespace lw::rules
