#include "compiler/codegen/cpu/linked_code.h"

#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Object/ObjectFile.h>

#include <mutex>

#include "compiler/codegen/cpu/backends.h"
#include "support/base/error.h"
#include "support/base/fork_lock.h"
#include "support/base/headroom.h"

namespace lw::codegen {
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

struct Linker {
  Linker() {
    load_backends();
    jit = require(orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create());
    orc::JITDylib& runtime = jit->getMainJITDylib();
    const orc::ExecutorSymbolDef parallel_for(orc::ExecutorAddr::fromPtr(&lw_parallel_for),
                                              llvm::JITSymbolFlags::Exported);
    require(runtime.define(orc::absoluteSymbols({{jit->mangleAndIntern(kParallelForSymbol), parallel_for}})));
    // The second converts f16 where the processor cannot.
    for (const char* library : {"libm.so.6", "libgcc_s.so.1"})
      runtime.addGenerator(require(orc::DynamicLibrarySearchGenerator::Load(library, '\0')));
  }

  /// Never destroyed, since kernels may live until the process ends.
  static Linker& instance() {
    static auto* const linker = new Linker();
    return *linker;
  }

  ForkSafeMutex mutex;
  std::unique_ptr<orc::LLJIT> jit;
  std::uint64_t libraries_made = 0;
};

}  // namespace

LinkedCode::LinkedCode(const std::string& object, const std::map<std::string, EntryPoint*>& imports) {
  require_headroom();
  Linker& linker = Linker::instance();
  const std::lock_guard lock(linker.mutex);
  orc::LLJIT& jit = *linker.jit;
  library_.reset(&jit.getExecutionSession().createBareJITDylib(std::to_string(linker.libraries_made++)));
  library_->addToLinkOrder(jit.getMainJITDylib());
  for (const auto& [name, entry] : imports) {
    const orc::ExecutorSymbolDef symbol(orc::ExecutorAddr::fromPtr(entry), llvm::JITSymbolFlags::Exported);
    require(library_->define(orc::absoluteSymbols({{jit.mangleAndIntern(name), symbol}})));
  }
  require(jit.addObjectFile(*library_, llvm::MemoryBuffer::getMemBufferCopy(object)));
}

void* LinkedCode::address(const char* name) const {
  Linker& linker = Linker::instance();
  const std::lock_guard lock(linker.mutex);
  // The first look-up maps the code, and LLVM ends the process if it cannot.
  require_headroom();
  return require(linker.jit->lookup(*library_, name)).toPtr<void*>();
}

void LinkedCode::Unload::operator()(orc::JITDylib* library) const {
  Linker& linker = Linker::instance();
  const std::lock_guard lock(linker.mutex);
  llvm::consumeError(linker.jit->getExecutionSession().removeJITDylib(*library));
}

int64_t text_bytes(const std::string& object) {
  const auto file = require(llvm::object::ObjectFile::createObjectFile(llvm::MemoryBufferRef(object, "")));
  int64_t bytes = 0;
  for (const llvm::object::SectionRef& section : file->sections()) {
    if (section.isText()) bytes += static_cast<int64_t>(section.getSize());
  }
  return bytes;
}

}  // namespace lw::codegen
