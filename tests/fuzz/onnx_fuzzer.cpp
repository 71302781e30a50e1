#include <cstdint>

#include "base/error.h"
#include "graph/plan.h"
#include "onnx/model.h"

namespace {

/// Gives each open dimension a size of 3, or leaves it open.
void import(const lw::OnnxModel& model, const lw::Expr& open) {
  constexpr int64_t kMostFedElements = 1024;
  std::vector<lw::Sizes> sizes;
  for (const loopwright::TensorInfo& input : model.inputs()) {
    lw::Sizes& own = sizes.emplace_back();
    for (const loopwright::TensorInfo::Dimension& dimension : input.shape) {
      const auto* fixed = std::get_if<int64_t>(&dimension);
      own.push_back(fixed != nullptr ? lw::Expr(*fixed) : open);
    }
  }
  loopwright::NamedArrays values;
  for (const size_t position : model.shape_deciding_inputs()) {
    const loopwright::TensorInfo& input = model.inputs()[position];
    const lw::Shape shape = lw::room_for(sizes[position]);
    if (lw::element_count(shape) > kMostFedElements) return;
    const lw::Array& ones = values.emplace(input.name, lw::Array(input.type, shape)).first->second;
    for (int64_t i = 0; i < ones.size(); ++i) lw::Scalar::from_integer(input.type, 1).write(ones.data(), i);
  }
  // In place of compiled code, which is not what is fuzzed.
  const auto refuse = [](const lw::Computation&, const std::vector<lw::Constant>&) -> lw::Array {
    lw::fail("too large");
  };
  lw::make_plan(model.graph(sizes, values, refuse));
}

}  // namespace

/// Anything but a plan or an Error escapes, and ends the process.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const lw::OnnxModel model = lw::OnnxModel::from_bytes({reinterpret_cast<const char*>(data), size});
    import(model, 3);
    import(model, lw::open_size(0, 1, 8));
  } catch (const lw::Error&) {
    return 0;
  }
  return 0;
}
