#include "tuner/measure/harness.h"

namespace lw::measure {

Harness::Harness(const Computation& computation, std::vector<Array> arguments)
    : arguments_(std::move(arguments)) {
  for (const Tensor& tensor : computation.arguments()) roles_.push_back(tensor.role);
}

size_t Harness::bytes() const {
  size_t bytes = 0;
  for (const Array& argument : arguments_) bytes += argument.bytes();
  return bytes;
}

}  // namespace lw::measure
