#include "session/executable.h"

#include "base/error.h"

namespace lw {

bool prepares_from_inputs(const Executable& executable, const Call& call, const Signature& signature) {
  if (signature.prepared_bytes.empty()) return false;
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

void fail_in(const Plan& plan, size_t call, std::string_view reason) {
  const Call& failed = plan.calls[call];
  fail("in {} ({}): {}", plan.tasks[failed.task].name, fmt::join(failed.nodes, ", "), reason);
}

size_t padded(size_t bytes) { return (bytes + kArenaAlignment - 1) / kArenaAlignment * kArenaAlignment; }

}  // namespace lw
