#include "compiler/codegen/cpu/emit_network.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <cstddef>

#include "compiler/codegen/cpu/abi.h"
#include "compiler/codegen/cpu/emit_expr.h"

namespace lw::codegen {

namespace {

/// LLVM's time for one function grows with the square of its calls.
constexpr size_t kCallsPerPart = 128;

/// A function of the entry point's type, which returns as soon as a call has faulted.
class Sequence {
 public:
  Sequence(llvm::Module& module, llvm::Function::LinkageTypes linkage, const llvm::Twine& name)
      : module_(module), ir_(module.getContext()) {
    function_ = llvm::Function::Create(type_returning(ir_.getInt64Ty()), linkage, name, module);
    // Each instruction runs once, so optimising thousands of them would only slow loading down.
    function_->addFnAttr(llvm::Attribute::OptimizeNone);
    function_->addFnAttr(llvm::Attribute::NoInline);
    ir_.SetInsertPoint(new_block());
  }

  /// `first` is the position of the first in the whole network.
  void add_kernels(std::span<const CallSite> calls, size_t first) {
    llvm::Type* pointer = ir_.getPtrTy();
    size_t most_buffers = 1;
    for (const CallSite& call : calls) most_buffers = std::max(most_buffers, call.buffers.size());
    llvm::Value* buffers = ir_.CreateAlloca(llvm::ArrayType::get(pointer, most_buffers));
    for (const CallSite& call : calls) {
      llvm::Value* position = ir_.getInt64(first++);
      if (call.steps == 1) {
        add_call(call, buffers, ir_.getInt64(0), position);
      } else {
        add_loop(call, buffers, position);
      }
    }
  }

  void add_part(llvm::Function* part) { return_on_fault(pass_on(part, function_->getArg(0))); }

  llvm::Function* finish(size_t calls) {
    ir_.CreateRet(ir_.getInt64(calls));
    return function_;
  }

 private:
  void add_call(const CallSite& call, llvm::Value* buffers, llvm::Value* turn, llvm::Value* position) {
    llvm::Type* pointer = ir_.getPtrTy();
    for (size_t i = 0; i < call.buffers.size(); ++i) {
      const auto [region, offset, step] = call.buffers[i];
      llvm::Value* start =
          ir_.CreateLoad(pointer, ir_.CreateConstGEP1_64(pointer, function_->getArg(0), region));
      llvm::Value* distance = ir_.CreateAdd(ir_.CreateMul(turn, ir_.getInt64(step)), ir_.getInt64(offset));
      ir_.CreateStore(ir_.CreatePtrAdd(start, distance), ir_.CreateConstGEP1_64(pointer, buffers, i));
    }
    pass_on(module_.getOrInsertFunction(kernel_symbol(call.kernel), type_returning(ir_.getVoidTy())),
            buffers);
    return_on_fault(position);
  }

  void add_loop(const CallSite& call, llvm::Value* buffers, llvm::Value* position) {
    const Scope scope{.state = function_->getArg(3)};
    llvm::Value* steps = ExprEmitter(ir_, scope).value(call.steps);
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    llvm::BasicBlock* test = new_block();
    llvm::BasicBlock* body = new_block();
    llvm::BasicBlock* after = new_block();
    ir_.CreateBr(test);

    ir_.SetInsertPoint(test);
    llvm::PHINode* turn = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    turn->addIncoming(ir_.getInt64(0), before);
    ir_.CreateCondBr(ir_.CreateICmpSLT(turn, steps), body, after);

    ir_.SetInsertPoint(body);
    add_call(call, buffers, turn, position);
    turn->addIncoming(ir_.CreateAdd(turn, ir_.getInt64(1)), ir_.GetInsertBlock());
    ir_.CreateBr(test);
    ir_.SetInsertPoint(after);
  }

  llvm::FunctionType* type_returning(llvm::Type* result) {
    return llvm::FunctionType::get(result, std::vector<llvm::Type*>(4, ir_.getPtrTy()), false);
  }

  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(module_.getContext(), "", function_); }

  llvm::Value* pass_on(llvm::FunctionCallee callee, llvm::Value* addresses) {
    return ir_.CreateCall(callee,
                          {addresses, function_->getArg(1), function_->getArg(2), function_->getArg(3)});
  }

  void return_on_fault(llvm::Value* position) {
    static_assert(offsetof(RunState, fault) == 0 && offsetof(Fault, extent) == 0);
    llvm::BasicBlock* failed = new_block();
    llvm::BasicBlock* next = new_block();
    ir_.CreateCondBr(ir_.CreateIsNull(ir_.CreateLoad(ir_.getInt64Ty(), function_->getArg(3))), next, failed);
    ir_.SetInsertPoint(failed);
    ir_.CreateRet(position);
    ir_.SetInsertPoint(next);
  }

  llvm::Module& module_;
  llvm::IRBuilder<> ir_;
  llvm::Function* function_ = nullptr;
};

}  // namespace

void emit_network(std::span<const CallSite> calls, llvm::Module& module) {
  Sequence whole(module, llvm::Function::ExternalLinkage, kNetworkSymbol);
  for (size_t first = 0; first < calls.size(); first += kCallsPerPart) {
    const size_t count = std::min(kCallsPerPart, calls.size() - first);
    Sequence part(module, llvm::Function::InternalLinkage, "part");
    part.add_kernels(calls.subspan(first, count), first);
    whole.add_part(part.finish(first + count));
  }
  whole.finish(calls.size());
}

}  // namespace lw::codegen
