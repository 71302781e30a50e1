#pragma once

#include "frontend/graph/plan.h"
#include "frontend/onnx/model.h"
#include "support/base/error.h"

namespace lw::importer {

/// Imports and plans a model whose open dimensions all have the size `open`, which may itself be open.
inline void plan_model(const OnnxModel& model, const Expr& open) {
  constexpr int64_t kMostFedElements = 1024;
  std::vector<InputSpec> specs;
  for (const loopwright::TensorInfo& input : model.inputs()) {
    Sizes& own = specs.emplace_back().sizes;
    for (const loopwright::TensorInfo::Dimension& dimension : input.shape) {
      const auto* fixed = std::get_if<int64_t>(&dimension);
      own.push_back(fixed != nullptr ? Expr(*fixed) : open);
    }
  }
  for (const size_t position : model.shape_deciding_inputs()) {
    const int64_t count = element_count(room_for(specs[position].sizes));
    if (count > kMostFedElements) return;
    specs[position].elements.assign(count, constant(model.inputs()[position].type, 1));
  }
  // In place of compiled code, which is not what is tested.
  const auto refuse = [](const Computation&, const std::vector<graph::Constant>&) -> Array {
    fail("too large");
  };
  graph::make_plan(model.graph(specs, {3}, refuse));
}

}  // namespace lw::importer
