#include "codegen/cpu/machine_code.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <functional>
#include <map>

#include "base/error.h"
#include "codegen/cpu/abi.h"
#include "codegen/cpu/backends.h"
#include "codegen/cpu/emit_network.h"
#include "codegen/cpu/emit_program.h"

namespace lw {
namespace {

// Lowering has vectorised and unrolled already. LLVM's full pipeline takes three times as long, and gains
// little.
constexpr const char* kPipeline = "function(sroa,early-cse<memssa>,loop-mssa(licm),early-cse,simplifycfg)";

const char* cpu_for(const Target& target) {
  if (target.isa == "avx512") return "x86-64-v4";
  if (target.isa == "avx2") return "x86-64-v3";
  return target.isa == "sse2" ? "x86-64" : "generic";
}

/// Making one costs as much as compiling a small kernel, and one cannot serve two threads.
llvm::TargetMachine& machine_for(const Target& target) {
  load_backends();
  thread_local std::map<std::string, std::unique_ptr<llvm::TargetMachine>> machines;
  std::unique_ptr<llvm::TargetMachine>& machine = machines[target.isa];
  if (!machine) {
    const std::string triple = fmt::format("{}-unknown-linux-gnu", target.architecture());
    std::string problem;
    const llvm::Target* backend = llvm::TargetRegistry::lookupTarget(triple, problem);
    if (backend == nullptr) fail("LLVM cannot generate code for {}: {}", triple, problem);
    machine.reset(backend->createTargetMachine(triple, cpu_for(target), "", {}, llvm::Reloc::PIC_));
  }
  return *machine;
}

void set_attributes(llvm::Module& module, const Target& target) {
  static const std::string host = llvm::sys::getHostCPUName().str();
  const std::string vector_bits = std::to_string(8 * target.vector_bytes);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.setDoesNotThrow();
    if (!target.is_foreign()) function.addFnAttr("tune-cpu", host);
    function.addFnAttr("prefer-vector-width", vector_bits);
    function.addFnAttr("min-legal-vector-width", vector_bits);
  }
}

void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kPipeline));
  passes.run(module, modules);
}

std::string compile(const std::function<void(llvm::Module&)>& emit, const Target& target, CodeFormat format) {
  llvm::TargetMachine& machine = machine_for(target);
  llvm::LLVMContext context;
  llvm::Module module("kernel", context);
  module.setTargetTriple(machine.getTargetTriple().str());
  module.setDataLayout(machine.createDataLayout());
  emit(module);
  set_attributes(module, target);

  std::string problems;
  llvm::raw_string_ostream problem_stream(problems);
  if (llvm::verifyModule(module, &problem_stream)) internal_error("invalid LLVM IR: " + problems);
  const auto is_worth_it = [](const llvm::Function& each) {
    return !each.isDeclaration() && !each.hasOptNone();
  };
  if (std::ranges::any_of(module.functions(), is_worth_it)) optimise(module, machine);

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager emission;
  const auto kind =
      format == CodeFormat::Object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
  invariant(!machine.addPassesToEmitFile(emission, stream, nullptr, kind),
            "LLVM cannot write this kind of file");
  emission.run(module);
  return std::string(code);
}

}  // namespace

std::string machine_code(const Program& program, const Target& target, CodeFormat format) {
  const auto emit = [&](llvm::Module& module) {
    emit_entry_point(program, program.prepare, kPrepareSymbol, module);
    emit_entry_point(program, program.run, kRunSymbol, module);
  };
  return compile(emit, target, format);
}

std::string machine_code(std::span<const CallSite> calls, const Target& target, CodeFormat format) {
  return compile([&](llvm::Module& module) { emit_network(calls, module); }, target, format);
}

std::string network_object(std::span<const Program> programs, std::span<const CallSite> calls,
                           const std::string& prefix, const Target& target) {
  const auto emit = [&](llvm::Module& module) {
    for (size_t i = 0; i < programs.size(); ++i) {
      emit_entry_point(programs[i], programs[i].run, kernel_symbol(i), module);
      module.getFunction(kernel_symbol(i))->setLinkage(llvm::Function::InternalLinkage);
    }
    emit_network(calls, module);
    for (const char* name : {kNetworkSymbol, kParallelForSymbol}) {
      llvm::Function* function = module.getFunction(name);
      if (function == nullptr) continue;
      function->setName(prefix + name);
      function->setVisibility(llvm::Function::HiddenVisibility);
    }
  };
  return compile(emit, target, CodeFormat::Object);
}

}  // namespace lw
