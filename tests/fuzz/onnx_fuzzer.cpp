#include <cstdint>

#include "frontend/onnx/plan_model.h"

/// Anything but a plan or an Error escapes, and ends the process.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const lw::importer::OnnxModel model =
        lw::importer::OnnxModel::from_bytes({reinterpret_cast<const char*>(data), size});
    lw::importer::plan_model(model, 3);
    lw::importer::plan_model(model, lw::open_size(0, 1, 8, 3));
  } catch (const lw::Error&) {
    return 0;
  }
  return 0;
}
