#pragma once

#include "frontend/graph/plan.h"
#include "frontend/onnx/model.h"
#include "support/base/error.h"

namespace lw::importer {

/// Imports and plans a model whose open dimensions all have the size `open`, which may itself be open.
inline void plan_model(const OnnxModel& model, const Expr& open) {
  constexpr int64_t kMostFedElements = 1024;
  std::vector<Sizes> sizes;
  for (const loopwright::TensorInfo& input : model.inputs()) {
    Sizes& own = sizes.emplace_back();
    for (const loopwright::TensorInfo::Dimension& dimension : input.shape) {
      const auto* fixed = std::get_if<int64_t>(&dimension);
      own.push_back(fixed != nullptr ? Expr(*fixed) : open);
    }
  }
  loopwright::NamedArrays values;
  for (const size_t position : model.shape_deciding_inputs()) {
    const loopwright::TensorInfo& input = model.inputs()[position];
    const Shape shape = room_for(sizes[position]);
    if (element_count(shape) > kMostFedElements) return;
    const Array& ones = values.emplace(input.name, Array(input.type, shape)).first->second;
    for (int64_t i = 0; i < ones.size(); ++i) Scalar::from_integer(input.type, 1).write(ones.data(), i);
  }
  // In place of compiled code, which is not what is tested.
  const auto refuse = [](const Computation&, const std::vector<graph::Constant>&) -> Array {
    fail("too large");
  };
  graph::make_plan(model.graph(sizes, values, refuse));
}

}  // namespace lw::importer
