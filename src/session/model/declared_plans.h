#pragma once

#include "session/model/model.h"

// The options may declare ranges, and must settle every other size.

namespace lw::model {

/// The plan for the typical sizes, and for as much of the ranges as imports in the same way.
ModelPlan typical_plan(const Model& model, const Options& options);

struct DeclaredPlan {
  /// One key that it serves, and the only one if it has no range.
  ShapeKey example;
  ModelPlan plan;
};

/// Whether sizes may be left without a plan, for a session to compile when they come.
enum class Gaps : std::uint8_t { Refused, Allowed };

/// The typical plan, and then plans for the sizes that it leaves out though the model allows them. Those may
/// take another branch, or be so small that a window hangs over both edges.
std::vector<DeclaredPlan> declared_plans(const Model& model, const Options& options,
                                         Gaps gaps = Gaps::Refused);

}  // namespace lw::model
