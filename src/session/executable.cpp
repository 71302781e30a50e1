#include "session/executable.h"

namespace lw {

bool prepares_from_inputs(const Executable& executable, const Call& call) {
  if (executable.kernels[call.task].signature().prepared_bytes.empty()) return false;
  const std::vector<Tensor> arguments = executable.computation(call.task).arguments();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].role == Role::Constant && call.operands[i].space != Operand::Space::Constant)
      return true;
  }
  return false;
}

void* constant_address(const Plan& plan, const Operand& operand) {
  if (operand.space != Operand::Space::Constant) return nullptr;
  return plan.constants[operand.index].data<std::byte>() + operand.offset;
}

size_t padded(size_t bytes) { return (bytes + kArenaAlignment - 1) / kArenaAlignment * kArenaAlignment; }

}  // namespace lw
