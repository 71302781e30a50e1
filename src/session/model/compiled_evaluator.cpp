#include "session/model/compiled_evaluator.h"

#include "compiler/ir/printer.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "session/model/constant_identity.h"

namespace lw::model {

const codegen::Kernel& CompiledEvaluator::kernel_for(const Computation& computation,
                                                     const std::string& text) {
  // Layers repeat, but masks of ever new lengths would pile up.
  constexpr size_t kMostKernels = 64;
  if (const auto known = kernels_.find(text); known != kernels_.end()) return known->second;
  if (kernels_.size() == kMostKernels) kernels_.clear();
  validate(computation);
  const Target target = find_target("host", 1);
  return kernels_
      .try_emplace(text, lower::lower(computation, rules::default_schedule(computation, target), target),
                   target)
      .first->second;
}

Array CompiledEvaluator::operator()(const Computation& given, const std::vector<graph::Constant>& constants) {
  Computation computation = with_canonical_names(given);
  for (Tensor& tensor : computation.tensors) {
    // It runs once, so nothing is worth preparing.
    if (tensor.role == Role::Constant) tensor.role = Role::Input;
  }
  const Tensor output = computation.arguments().back();
  const std::string text = to_text(computation);
  std::string key = text;
  std::vector<void*> buffers;
  for (const auto& [buffer, layout] : constants) {
    const size_t offset = layout.offset * size_of(buffer.type());
    buffers.push_back(buffer.data<std::byte>() + offset);
    key += identity_of(buffer, offset);
  }

  const std::lock_guard lock(mutex_);
  std::erase_if(results_, [](const auto& entry) { return entry.second.elements.expired(); });
  if (const auto known = results_.find(key); known != results_.end()) {
    if (std::shared_ptr<void> elements = known->second.elements.lock())
      return {output.type, output.shape, std::move(elements)};
  }
  const codegen::Kernel& kernel = kernel_for(computation, text);
  std::vector<std::shared_ptr<void>> memory{allocate(element_count(output.shape) * size_of(output.type))};
  for (const size_t bytes : kernel.signature().prepared_bytes) memory.push_back(allocate(bytes));
  for (const std::shared_ptr<void>& block : memory) buffers.push_back(block.get());
  const std::shared_ptr<void> workspace = allocate(kernel.signature().workspace_bytes(1));
  kernel.prepare(buffers, workspace.get(), nullptr);
  kernel.run(buffers, workspace.get(), nullptr);
  for (const graph::Constant& source : constants) page_out(source.buffer);
  Array result = stored_weight({output.type, output.shape, memory.front()});
  const std::shared_ptr<void> elements(std::make_shared<Array>(result), result.data());
  results_[key] = {elements, constants};
  return {output.type, output.shape, elements};
}

}  // namespace lw::model
