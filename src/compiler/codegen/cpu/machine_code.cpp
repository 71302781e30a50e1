#include "compiler/codegen/cpu/machine_code.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <functional>
#include <map>
#include <mutex>
#include <tuple>

#include "compiler/codegen/cpu/abi.h"
#include "compiler/codegen/cpu/backends.h"
#include "compiler/codegen/cpu/emit_network.h"
#include "compiler/codegen/cpu/emit_program.h"
#include "support/base/error.h"
#include "support/base/headroom.h"
#include "support/base/interrupt.h"

namespace lw::codegen {
namespace {

// Lowering has vectorised and unrolled already. LLVM's full pipeline takes three times as long, and gains
// little.
constexpr const char* kPipeline = "function(sroa,early-cse<memssa>,loop-mssa(licm),early-cse,simplifycfg)";

const char* cpu_for(const Target& target) {
  if (target.isa == "avx512") return "x86-64-v4";
  if (target.isa == "avx2") return "x86-64-v3";
  return target.isa == "sse2" ? "x86-64" : "generic";
}

/// These take a tenth of the time to compile, and gain nothing here: lowering has made the stores as wide as
/// they can be, and the core reorders instructions itself. The library's LLVM is its own copy, so no other
/// user of LLVM sees the options.
void skip_slow_passes() {
  static std::once_flag once;
  std::call_once(once, [] {
    const std::array options{"loopwright", "-disable-post-ra", "-combiner-store-merging=false"};
    llvm::cl::ParseCommandLineOptions(options.size(), options.data());
  });
}

/// Making one costs as much as compiling a small kernel, and one cannot serve two threads.
llvm::TargetMachine& machine_for(const Target& target) {
  load_backends();
  skip_slow_passes();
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

/// LLVM's state for one module, in the order in which it must be made.
class Compilation {
 public:
  explicit Compilation(llvm::TargetMachine& machine) : machine_(&machine), builder_(&machine) {
    module_.setTargetTriple(machine.getTargetTriple().str());
    module_.setDataLayout(machine.createDataLayout());
  }

  llvm::Module& module() { return module_; }

  std::string finish(CodeFormat format) {
    std::string problems;
    llvm::raw_string_ostream problem_stream(problems);
    if (llvm::verifyModule(module_, &problem_stream)) internal_error("invalid LLVM IR: " + problems);
    const auto is_worth_it = [](const llvm::Function& each) {
      return !each.isDeclaration() && !each.hasOptNone();
    };
    if (std::ranges::any_of(module_.functions(), is_worth_it)) optimise();
    stop_if_interrupted();

    const auto kind = format == CodeFormat::Object ? llvm::CodeGenFileType::ObjectFile
                                                   : llvm::CodeGenFileType::AssemblyFile;
    invariant(!machine_->addPassesToEmitFile(emission_, stream_, nullptr, kind),
              "LLVM cannot write this kind of file");
    emission_.run(module_);
    return std::string(code_);
  }

 private:
  void optimise() {
    builder_.registerModuleAnalyses(modules_);
    builder_.registerCGSCCAnalyses(call_graph_);
    builder_.registerFunctionAnalyses(functions_);
    builder_.registerLoopAnalyses(loops_);
    builder_.crossRegisterProxies(loops_, functions_, call_graph_, modules_);
    llvm::cantFail(builder_.parsePassPipeline(passes_, kPipeline));
    passes_.run(module_, modules_);
    // The analyses point into the module, which emission changes.
    modules_.clear();
  }

  llvm::TargetMachine* machine_;
  llvm::LLVMContext context_;
  llvm::Module module_{"kernel", context_};
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager call_graph_;
  llvm::ModuleAnalysisManager modules_;
  llvm::PassBuilder builder_;
  llvm::ModulePassManager passes_;
  llvm::SmallString<0> code_;
  llvm::raw_svector_ostream stream_{code_};
  llvm::legacy::PassManager emission_;
};

/// By default LLVM ends the process when `malloc` fails.
void throw_on_failed_allocations() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
  });
}

std::string compile(const std::function<void(llvm::Module&)>& emit, const Target& target, CodeFormat format) {
  require_headroom();
  throw_on_failed_allocations();
  auto compilation = std::make_unique<Compilation>(machine_for(target));
  try {
    emit(compilation->module());
    set_attributes(compilation->module(), target);
    return compilation->finish(format);
  } catch (const std::bad_alloc&) {
    // LLVM is built without exceptions, so one leaves its state half changed, and unsafe to destroy.
    std::ignore = compilation.release();
    throw;
  }
}

}  // namespace

std::string machine_code(const lower::Program& program, const Target& target, CodeFormat format) {
  const auto emit = [&](llvm::Module& module) {
    emit_entry_point(program, program.prepare, kPrepareSymbol, module);
    emit_entry_point(program, program.run, kRunSymbol, module);
  };
  return compile(emit, target, format);
}

std::string machine_code(std::span<const CallSite> calls, const Target& target, CodeFormat format) {
  return compile([&](llvm::Module& module) { emit_network(calls, module); }, target, format);
}

std::string network_object(std::span<const lower::Program> programs, std::span<const CallSite> calls,
                           const std::string& prefix, size_t number, const Target& target) {
  const auto emit = [&](llvm::Module& module) {
    for (size_t i = 0; i < programs.size(); ++i) {
      emit_entry_point(programs[i], programs[i].run, kernel_symbol(i), module);
      module.getFunction(kernel_symbol(i))->setLinkage(llvm::Function::InternalLinkage);
    }
    emit_network(calls, module);
    for (const char* name : {kNetworkSymbol, kParallelForSymbol}) {
      llvm::Function* function = module.getFunction(name);
      if (function == nullptr) continue;
      function->setName(prefix + name + (name == kNetworkSymbol ? std::to_string(number) : ""));
      function->setVisibility(llvm::Function::HiddenVisibility);
    }
  };
  return compile(emit, target, CodeFormat::Object);
}

}  // namespace lw::codegen
