#include "codegen/cpu/emit_network.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <cstddef>

#include "codegen/cpu/abi.h"

namespace lw {

void emit_network(std::span<const CallSite> calls, llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  llvm::IRBuilder<> ir(context);
  llvm::Type* pointer = ir.getPtrTy();
  const std::vector<llvm::Type*> parameters(4, pointer);
  auto* kernel_type = llvm::FunctionType::get(ir.getVoidTy(), parameters, false);
  auto* function = llvm::Function::Create(llvm::FunctionType::get(ir.getInt64Ty(), parameters, false),
                                          llvm::Function::ExternalLinkage, kNetworkSymbol, module);
  // Each instruction runs once, so optimising thousands of them would only slow loading down.
  function->addFnAttr(llvm::Attribute::OptimizeNone);
  function->addFnAttr(llvm::Attribute::NoInline);
  llvm::Value* regions = function->getArg(0);
  llvm::Value* state = function->getArg(3);

  size_t most_buffers = 1;
  for (const CallSite& call : calls) most_buffers = std::max(most_buffers, call.buffers.size());
  ir.SetInsertPoint(llvm::BasicBlock::Create(context, "", function));
  llvm::Value* buffers = ir.CreateAlloca(llvm::ArrayType::get(pointer, most_buffers));

  for (size_t position = 0; position < calls.size(); ++position) {
    const CallSite& call = calls[position];
    for (size_t i = 0; i < call.buffers.size(); ++i) {
      const auto [region, offset] = call.buffers[i];
      llvm::Value* start = ir.CreateLoad(pointer, ir.CreateConstGEP1_64(pointer, regions, region));
      ir.CreateStore(ir.CreatePtrAdd(start, ir.getInt64(offset)), ir.CreateConstGEP1_64(pointer, buffers, i));
    }
    ir.CreateCall(module.getOrInsertFunction(kernel_symbol(call.kernel), kernel_type),
                  {buffers, function->getArg(1), function->getArg(2), state});

    static_assert(offsetof(RunState, fault) == 0 && offsetof(Fault, extent) == 0);
    auto* failed = llvm::BasicBlock::Create(context, "", function);
    auto* next = llvm::BasicBlock::Create(context, "", function);
    ir.CreateCondBr(ir.CreateIsNull(ir.CreateLoad(ir.getInt64Ty(), state)), next, failed);
    ir.SetInsertPoint(failed);
    ir.CreateRet(ir.getInt64(position));
    ir.SetInsertPoint(next);
  }
  ir.CreateRet(ir.getInt64(calls.size()));
}

}  // namespace lw
