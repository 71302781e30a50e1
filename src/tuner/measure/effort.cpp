#include "tuner/measure/effort.h"

#include <algorithm>
#include <map>

#include "compiler/ir/masks.h"
#include "compiler/ir/traverse.h"

namespace lw::measure {
namespace {

/// At most how many values an index takes as the axes run over their extents.
double distinct_values(const Expr& index, std::vector<Axis> axes) {
  std::erase_if(axes, [&](const Axis& axis) { return !mentions(index, axis.name); });
  return points_of(axes);
}

}  // namespace

double points_in(const Computation& computation) {
  double points = 0;
  for (const Stage& stage : computation.stages) points += expected_points(stage);
  return points;
}

double points_behind_element(const Computation& computation, Symbol tensor) {
  // For each stage, the extents of a box as large as the part of it that is needed.
  std::map<const Stage*, Shape> needed{
      {computation.producer(tensor), Shape(computation.tensor(tensor).shape.size(), 1)}};
  double points = 0;
  for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
    const auto own = needed.find(&*stage);
    if (own == needed.end()) continue;
    std::vector<Axis> axes = stage->all_axes();
    if (!stage->is_recurrence()) {
      for (size_t d = 0; d < stage->axes.size(); ++d) axes[d].extent = own->second[d];
    }
    points += std::min(points_of(axes), expected_points(*stage));
    // The stages of a system run together, so the one before it is needed too.
    if (!stage->shared_axes.empty()) needed.try_emplace(&*std::next(stage));
    for (const Expr& load : stage->loads()) {
      const Stage* producer = computation.producer(load.name());
      if (producer == nullptr) continue;
      if (producer->is_recurrence()) {
        needed.try_emplace(producer);
        continue;
      }
      Shape& box = needed.try_emplace(producer, producer->axes.size(), 1).first->second;
      for (size_t d = 0; d < box.size(); ++d) {
        const double count =
            std::min(distinct_values(load.arg(d), axes), static_cast<double>(producer->axes[d].extent));
        box[d] = std::max(box[d], static_cast<int64_t>(count));
      }
    }
  }
  return points;
}

}  // namespace lw::measure
