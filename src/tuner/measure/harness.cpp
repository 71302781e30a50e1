#include "measure/rig.h"

namespace lw {

Rig::Rig(const Computation& computation, std::vector<Array> arguments) : arguments_(std::move(arguments)) {
  for (const Tensor& tensor : computation.arguments()) roles_.push_back(tensor.role);
}

size_t Rig::bytes() const {
  size_t bytes = 0;
  for (const Array& argument : arguments_) bytes += argument.bytes();
  return bytes;
}

}  // namespace lw
