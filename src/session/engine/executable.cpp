#include "session/engine/executable.h"

#include "support/base/error.h"

namespace lw::engine {

bool prepares_from_inputs(const Executable& executable, const graph::Call& call,
                          const lower::Signature& signature) {
  if (signature.prepared_bytes.empty()) return false;
  const std::vector<Tensor> arguments = executable.computation(call.task).arguments();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].role == Role::Constant && call.operands[i].space != graph::Operand::Space::Constant)
      return true;
  }
  return false;
}

void* constant_address(const graph::Plan& plan, const graph::Operand& operand) {
  if (operand.space != graph::Operand::Space::Constant) return nullptr;
  return plan.constants[operand.index].data<std::byte>() + operand.offset;
}

void fail_in(const graph::Plan& plan, size_t call, std::string_view reason) {
  const graph::Call& failed = plan.calls[call];
  fail("in {} ({}): {}", plan.tasks[failed.task].name, fmt::join(failed.nodes, ", "), reason);
}

size_t padded(size_t bytes) {
  return (bytes + graph::kArenaAlignment - 1) / graph::kArenaAlignment * graph::kArenaAlignment;
}

}  // namespace lw::engine
