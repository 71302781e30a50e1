#include "codegen/cpu/kernel.h"

#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Object/ObjectFile.h>

#include <mutex>

#include "base/error.h"
#include "codegen/cpu/abi.h"
#include "codegen/cpu/machine_code.h"

namespace lw {
namespace {

namespace orc = llvm::orc;

void require(llvm::Error error) {
  if (error) fail("cannot load generated code: {}", llvm::toString(std::move(error)));
}

template <typename T>
T require(llvm::Expected<T> result) {
  require(result.takeError());
  return std::forward<T>(*result);
}

/// Links object code into this process, against the runtime and the C library's math.
struct Linker {
  Linker() : jit(require(orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create())) {
    orc::JITDylib& runtime = jit->getMainJITDylib();
    const orc::ExecutorSymbolDef parallel_for(orc::ExecutorAddr::fromPtr(&lw_parallel_for),
                                              llvm::JITSymbolFlags::Exported);
    require(runtime.define(orc::absoluteSymbols({{jit->mangleAndIntern(kParallelForSymbol), parallel_for}})));
    runtime.addGenerator(require(orc::DynamicLibrarySearchGenerator::Load("libm.so.6", '\0')));
  }

  /// Never destroyed, since kernels may live until the process ends.
  static Linker& instance() {
    static auto* const linker = new Linker();
    return *linker;
  }

  std::mutex mutex;
  std::unique_ptr<orc::LLJIT> jit;
  std::uint64_t libraries_made = 0;
};

struct Unload {
  void operator()(orc::JITDylib* library) const {
    Linker& linker = Linker::instance();
    const std::lock_guard lock(linker.mutex);
    llvm::consumeError(linker.jit->getExecutionSession().removeJITDylib(*library));
  }
};

int64_t text_bytes(const std::string& object) {
  const auto file = require(llvm::object::ObjectFile::createObjectFile(llvm::MemoryBufferRef(object, "")));
  int64_t bytes = 0;
  for (const llvm::object::SectionRef& section : file->sections()) {
    if (section.isText()) bytes += static_cast<int64_t>(section.getSize());
  }
  return bytes;
}

void call(EntryPoint* entry, std::span<void* const> buffers, void* workspace, lw_pool* pool) {
  Fault fault;
  entry(buffers.data(), workspace, pool, &fault);
  if (fault.extent != 0)
    fail("the index {} is out of range for a dimension of {}", fault.index, fault.extent);
}

}  // namespace

struct Kernel::Code {
  Signature signature;
  int64_t bytes = 0;
  std::unique_ptr<orc::JITDylib, Unload> library;
  EntryPoint* prepare = nullptr;
  EntryPoint* run = nullptr;
};

Kernel::Kernel(const Program& program, const Target& target) {
  const std::string object = machine_code(program, target, CodeFormat::Object);
  auto code = std::make_shared<Code>();
  code->signature = program.signature;
  code->bytes = text_bytes(object);

  Linker& linker = Linker::instance();
  const std::lock_guard lock(linker.mutex);
  orc::LLJIT& jit = *linker.jit;
  orc::JITDylib& library =
      jit.getExecutionSession().createBareJITDylib(std::to_string(linker.libraries_made++));
  code->library.reset(&library);
  library.addToLinkOrder(jit.getMainJITDylib());
  require(jit.addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  code->prepare = require(jit.lookup(library, kPrepareSymbol)).toPtr<EntryPoint*>();
  code->run = require(jit.lookup(library, kRunSymbol)).toPtr<EntryPoint*>();
  code_ = std::move(code);
}

const Signature& Kernel::signature() const { return code_->signature; }

int64_t Kernel::code_bytes() const { return code_->bytes; }

void Kernel::prepare(std::span<void* const> buffers, void* workspace, lw_pool* pool) const {
  call(code_->prepare, buffers, workspace, pool);
}

void Kernel::run(std::span<void* const> buffers, void* workspace, lw_pool* pool) const {
  call(code_->run, buffers, workspace, pool);
}

std::string assembly_text(const Program& program, const Target& target) {
  return machine_code(program, target, CodeFormat::Assembly);
}

}  // namespace lw
