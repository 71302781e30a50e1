#pragma once

#include "compiler/rules/fusion/pipeline.h"

namespace lw::rules {

/// A way to run a whole pipeline.
struct Grouping {
  /// That of the pipeline's first node comes first.
  std::vector<Group> groups;
  double cycles = 0;
};

/// The best few groupings that a beam search finds, the fastest first. The search goes from the last stage to
/// the first. Each either joins the group of its readers, or becomes the root of a new one.
std::vector<Grouping> search_groupings(const Pipeline& pipeline);

/// The sizes worth trying for a tile along one of a node's axes, ascending.
std::vector<int64_t> tile_sizes_for(const Pipeline::Node& node, size_t axis, const Target& target);

}  // namespace lw::rules
