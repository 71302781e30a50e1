#include "compiler/codegen/cpu/emit_program.h"

#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/codegen/cpu/abi.h"
#include "compiler/codegen/cpu/emit_expr.h"
#include "compiler/codegen/cpu/interruption.h"
#include "compiler/codegen/cpu/matrix_unit.h"
#include "support/base/error.h"
#include "support/runtime/memory.h"

namespace lw::codegen {
namespace {

using llvm::Value;

/// Whether a loop is a short stretch of code that repeats many times, so that its own instructions count.
bool is_tight(const lower::For& loop) {
  constexpr int kManyStatements = 16;
  constexpr int64_t kFewIterations = 7;
  int stores = 0;
  bool has_tile = false;
  bool has_loop = false;
  lower::visit(loop.body, [&](const lower::Stmt& stmt) {
    stores += stmt.as<lower::Store>() != nullptr ? 1 : 0;
    has_tile = has_tile || stmt.as<lower::Allocate>() != nullptr;
    has_loop = has_loop || stmt.as<lower::For>() != nullptr;
  });
  const bool is_brief = loop.end.as_integer().value_or(INT64_MAX) <= kFewIterations;
  return !has_loop && !is_brief && (!has_tile || stores < kManyStatements);
}

bool share_sums(const lower::Multiply& a, const lower::Multiply& b) {
  return a.sums == b.sums && a.offsets == b.offsets && a.columns == b.columns;
}

/// The statement whose sums can stay in its instruction's registers all through a loop, if there is one.
const lower::Multiply* tile_held_in(const lower::For& loop) {
  const lower::Multiply* first = nullptr;
  bool is_alone = true;
  lower::visit(loop.body, [&](const lower::Stmt& stmt) {
    const auto* multiply = stmt.as<lower::Multiply>();
    if (stmt.as<lower::Store>() != nullptr || stmt.as<lower::Allocate>() != nullptr) is_alone = false;
    if (multiply == nullptr) return;
    if (first == nullptr) first = multiply;
    is_alone = is_alone && share_sums(*multiply, *first);
  });
  const auto is_constant = [](const Expr& offset) { return offset.op() == Op::Const; };
  return first != nullptr && is_alone && std::ranges::all_of(first->offsets, is_constant) ? first : nullptr;
}

/// Those of a function's own body, without its parallel loops.
void collect_features(const lower::Body& body, std::set<std::string_view>& features, bool& has_tiles) {
  for (const lower::Stmt& stmt : body) {
    if (const auto* multiply = stmt.as<lower::Multiply>()) {
      if (!multiply->instruction->feature.empty()) features.insert(multiply->instruction->feature);
      has_tiles = has_tiles || multiply->instruction->has_tiles();
    }
    if (const auto* loop = stmt.as<lower::For>(); loop != nullptr && loop->kind == LoopKind::Parallel)
      continue;
    for (const lower::Body* inner : lower::bodies_of(stmt)) collect_features(*inner, features, has_tiles);
  }
}

class FunctionEmitter {
 public:
  FunctionEmitter(const lower::Program& program, llvm::Function* function)
      : program_(program),
        function_(function),
        ir_(llvm::BasicBlock::Create(function->getContext(), "", function)) {}

  void emit_entry_point(const lower::Body& body) {
    long_loops_ = long_loops(body);
    workspace_ = function_->getArg(1);
    pool_ = function_->getArg(2);
    scope_.state = function_->getArg(3);
    worker_ = ir_.getInt64(0);
    for (size_t i = 0; i < program_.buffers.size(); ++i) {
      const lower::Buffer& buffer = program_.buffers[i];
      if (buffer.place != lower::Buffer::Place::Argument && buffer.place != lower::Buffer::Place::Prepared)
        break;
      declare(buffer, ir_.CreateLoad(ir_.getPtrTy(),
                                     ir_.CreateConstGEP1_64(ir_.getPtrTy(), function_->getArg(0), i)));
    }
    emit_whole(body);
  }

 private:
  /// Only a function that names an extension's instruction may use the extension, so a library that names
  /// none runs on any processor of its instruction set.
  void emit_whole(const lower::Body& body) {
    std::set<std::string_view> features;
    collect_features(body, features, has_tiles_);
    // LLVM would otherwise take vpdpwssd apart, to shorten a chain that the tile's other sums hide anyway.
    if (features.contains("avxvnni") || features.contains("avx512vnni")) features.insert("fast-dpwssd");
    if (!features.empty())
      function_->addFnAttr("target-features", fmt::format("+{}", fmt::join(features, ",+")));
    if (has_tiles_) configure_tiles(ir_);
    emit(body);
    if (has_tiles_) release_tiles(ir_);
    ir_.CreateRetVoid();
  }

  void declare(const lower::Buffer& buffer, Value* address) {
    // To LLVM, each buffer holds a type of its own, and different types never overlap.
    llvm::MDBuilder metadata(ir_.getContext());
    llvm::MDNode* type =
        metadata.createTBAAScalarTypeNode(buffer.name.str(), metadata.createTBAARoot("%buffers"));
    scope_.buffers[buffer.name] = {address, metadata.createTBAAStructTagNode(type, type, 0), buffer.type};
  }

  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(ir_.getContext(), "", function_); }

  Value* scalar(const Expr& expr) { return ExprEmitter(ir_, scope_).value(expr); }

  Value* on_stack(llvm::Type* element, size_t count) {
    llvm::IRBuilder<> entry(&function_->getEntryBlock(), function_->getEntryBlock().begin());
    llvm::AllocaInst* memory = entry.CreateAlloca(llvm::ArrayType::get(element, count));
    memory->setAlignment(llvm::Align(LW_ALIGNMENT));
    return memory;
  }

  /// See interruption.h.
  void return_on_fault() {
    llvm::LoadInst* fault =
        ir_.CreateAlignedLoad(ir_.getInt64Ty(), scope_.state, llvm::Align(alignof(Fault)));
    fault->setAtomic(llvm::AtomicOrdering::Monotonic);
    llvm::BasicBlock* next = new_block();
    llvm::BasicBlock* leave = new_block();
    ir_.CreateCondBr(ir_.CreateIsNull(fault), next, leave);
    llvm::IRBuilder<>(leave).CreateRetVoid();
    ir_.SetInsertPoint(next);
  }

  void emit(const lower::Body& body) {
    for (auto next = body.begin(); next != body.end();) {
      if (next->as<lower::Multiply>() != nullptr) {
        next += emit_multiplies({next, body.end()});
      } else {
        std::visit([&](const auto& kind) { emit_one(kind); }, *next++);
      }
    }
  }

  void emit_one(const lower::Store& store) { ExprEmitter(ir_, scope_, store.lanes).store(store); }

  std::unique_ptr<MatrixUnit> hold(const lower::Multiply& multiply) {
    return (multiply.instruction->has_tiles() ? hold_in_tiles : hold_in_vectors)(ir_, scope_, multiply);
  }

  /// The first statement, and those after it that add to the same sums. Returns how many they are.
  std::ptrdiff_t emit_multiplies(std::span<const lower::Stmt> statements) {
    const lower::Multiply& first = *statements.front().as<lower::Multiply>();
    const std::unique_ptr<MatrixUnit> own = held_ ? nullptr : hold(first);
    MatrixUnit& unit = own ? *own : *held_;
    std::ptrdiff_t count = 0;
    for (const lower::Stmt& stmt : statements) {
      const auto* multiply = stmt.as<lower::Multiply>();
      if (multiply == nullptr || !share_sums(*multiply, first)) break;
      unit.multiply(*multiply);
      ++count;
    }
    unit.settle();
    if (own) own->release();
    return count;
  }

  static void emit_one(const lower::Multiply& /*multiply*/) { internal_error("they are emitted in runs"); }

  static void emit_one(const lower::Launch& /*launch*/) { internal_error("a CPU has no launches"); }
  static void emit_one(const lower::Barrier& /*barrier*/) { internal_error("a CPU has no barriers"); }

  void emit_one(const lower::Prefetch& prefetch) {
    constexpr int kRead = 0;
    constexpr int kIntoSecondLevel = 2;
    constexpr int kData = 1;
    ir_.CreateIntrinsic(ir_.getVoidTy(), llvm::Intrinsic::prefetch,
                        {ExprEmitter(ir_, scope_).address(prefetch.buffer, prefetch.offset),
                         ir_.getInt32(kRead), ir_.getInt32(kIntoSecondLevel), ir_.getInt32(kData)});
  }

  void emit_one(const lower::Allocate& allocation) {
    const lower::Buffer& buffer = program_.buffer(allocation.buffer);
    if (buffer.place == lower::Buffer::Place::Stack) {
      declare(buffer, on_stack(memory_type(ir_, buffer.type), buffer.elements));
    } else {
      Value* offset = ir_.getInt64(buffer.offset);
      if (buffer.place == lower::Buffer::Place::PerWorker) {
        offset =
            ir_.CreateAdd(offset, ir_.CreateMul(worker_, ir_.getInt64(program_.signature.per_worker_bytes)));
        offset = ir_.CreateAdd(offset, ir_.getInt64(program_.signature.common_bytes));
      }
      declare(buffer, ir_.CreatePtrAdd(workspace_, offset));
    }
    emit(allocation.body);
    scope_.buffers.erase(buffer.name);
  }

  void emit_one(const lower::If& branch) {
    llvm::BasicBlock* then = new_block();
    llvm::BasicBlock* otherwise = new_block();
    llvm::BasicBlock* after = new_block();
    Value* condition = scalar(branch.condition);
    ir_.CreateCondBr(condition, then, otherwise);
    for (llvm::BasicBlock* side : {then, otherwise}) {
      ir_.SetInsertPoint(side);
      emit(side == then ? branch.then : branch.otherwise);
      ir_.CreateBr(after);
    }
    ir_.SetInsertPoint(after);
  }

  /// The same value, of which LLVM knows nothing. Its loop strength reduction then leaves the addresses
  /// alone. That pass is slow where they are many, and only a tight loop gains by it.
  Value* opaque(Value* counter) {
    auto* type = llvm::FunctionType::get(counter->getType(), {counter->getType()}, false);
    llvm::CallInst* copy = ir_.CreateCall(llvm::InlineAsm::get(type, "", "=r,0", false), counter);
    copy->setDoesNotAccessMemory();
    return copy;
  }

  void emit_one(const lower::For& loop) {
    if (loop.kind == LoopKind::Parallel) return emit_parallel(loop);
    const lower::Multiply* tile = held_ ? nullptr : tile_held_in(loop);
    if (tile != nullptr) held_ = hold(*tile);
    emit_serial(loop);
    if (tile != nullptr) std::exchange(held_, nullptr)->release();
  }

  void emit_serial(const lower::For& loop) {
    Value* begin = scalar(loop.begin);
    Value* end = scalar(loop.end);
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    llvm::BasicBlock* body = new_block();
    llvm::BasicBlock* after = new_block();
    Value* runs = ir_.CreateICmpSLT(begin, end);
    if (runs == ir_.getTrue()) {
      ir_.CreateBr(body);
    } else {
      ir_.CreateCondBr(runs, body, after);
    }

    ir_.SetInsertPoint(body);
    llvm::PHINode* counter = ir_.CreatePHI(ir_.getInt64Ty(), 2, loop.var.str());
    counter->addIncoming(begin, before);
    scope_.variables.emplace_back(loop.var, is_tight(loop) ? counter : opaque(counter));
    if (long_loops_.contains(&loop)) return_on_fault();
    emit(loop.body);
    scope_.variables.pop_back();
    Value* next = ir_.CreateNSWAdd(counter, ir_.getInt64(1));
    counter->addIncoming(next, ir_.GetInsertBlock());
    ir_.CreateCondBr(ir_.CreateICmpNE(next, end), body, after);
    ir_.SetInsertPoint(after);
  }

  /// Every value that a chunk's function may need from this one.
  std::vector<Value**> captures() {
    std::vector<Value**> slots{&workspace_, &scope_.state};
    for (auto& [name, value] : scope_.variables) slots.push_back(&value);
    for (const lower::Buffer& buffer : program_.buffers) {
      if (const auto live = scope_.buffers.find(buffer.name); live != scope_.buffers.end())
        slots.push_back(&live->second.address);
    }
    return slots;
  }

  void emit_parallel(const lower::For& outermost) {
    std::vector<const lower::For*> loops{&outermost};
    while (loops.back()->body.size() == 1) {
      const auto* inner = loops.back()->body[0].as<lower::For>();
      if (inner == nullptr || inner->kind != LoopKind::Parallel) break;
      loops.push_back(inner);
    }
    Expr chunks = maximum(outermost.end - outermost.begin, 0);
    for (const lower::For* loop : std::span(loops).subspan(1))
      chunks = chunks * maximum(loop->end - loop->begin, 0);

    const std::vector<Value**> slots = captures();
    Value* closure = on_stack(ir_.getInt64Ty(), slots.size());
    for (size_t i = 0; i < slots.size(); ++i)
      ir_.CreateStore(*slots[i], ir_.CreateConstGEP1_64(ir_.getInt64Ty(), closure, i));

    llvm::Module& module = *function_->getParent();
    llvm::Type* pointer = ir_.getPtrTy();
    auto* type =
        llvm::FunctionType::get(ir_.getVoidTy(), {pointer, ir_.getInt64Ty(), ir_.getInt32Ty()}, false);
    auto* function = llvm::Function::Create(type, llvm::Function::InternalLinkage,
                                            function_->getName() + ".chunk", module);
    FunctionEmitter(program_, function).emit_chunk(*this, loops);
    ir_.CreateCall(module.getOrInsertFunction(kParallelForSymbol, ir_.getVoidTy(), pointer, ir_.getInt64Ty(),
                                              pointer, pointer),
                   {pool_, scalar(chunks), function, closure});
    if (has_tiles_) configure_tiles(ir_);
  }

  void emit_chunk(const FunctionEmitter& caller, const std::vector<const lower::For*>& loops) {
    scope_ = caller.scope_;
    long_loops_ = caller.long_loops_;
    workspace_ = caller.workspace_;
    worker_ = ir_.CreateZExt(function_->getArg(2), ir_.getInt64Ty());
    const std::vector<Value**> slots = captures();
    for (size_t i = 0; i < slots.size(); ++i) {
      *slots[i] = ir_.CreateLoad((*slots[i])->getType(),
                                 ir_.CreateConstGEP1_64(ir_.getInt64Ty(), function_->getArg(0), i));
    }

    std::vector<Value*> steps(loops.size(), function_->getArg(1));
    for (size_t i = loops.size() - 1; i > 0; --i) {
      Value* extent = scalar(loops[i]->end - loops[i]->begin);
      steps[i - 1] = ir_.CreateUDiv(steps[i], extent);
      steps[i] = ir_.CreateURem(steps[i], extent);
    }
    for (size_t i = 0; i < loops.size(); ++i) {
      scope_.variables.emplace_back(loops[i]->var, ir_.CreateAdd(steps[i], scalar(loops[i]->begin)));
    }
    if (long_loops_.contains(loops.front())) return_on_fault();
    emit_whole(loops.back()->body);
  }

  const lower::Program& program_;
  llvm::Function* function_;
  llvm::IRBuilder<> ir_;
  Scope scope_;
  std::set<const lower::For*> long_loops_;
  Value* workspace_ = nullptr;
  Value* worker_ = nullptr;
  /// Null in a chunk, where no loop is parallel.
  Value* pool_ = nullptr;
  bool has_tiles_ = false;
  std::unique_ptr<MatrixUnit> held_;
};

}  // namespace

void emit_entry_point(const lower::Program& program, const lower::Body& body, const std::string& name,
                      llvm::Module& module) {
  llvm::Type* pointer = llvm::PointerType::get(module.getContext(), 0);
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(module.getContext()),
                                       {pointer, pointer, pointer, pointer}, false);
  FunctionEmitter(program, llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module))
      .emit_entry_point(body);
}

}  // namespace lw::codegen
