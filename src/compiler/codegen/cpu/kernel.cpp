#include "compiler/codegen/cpu/kernel.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "compiler/codegen/cpu/interruption.h"
#include "compiler/codegen/cpu/linked_code.h"
#include "compiler/codegen/cpu/machine_code.h"
#include "support/base/error.h"

namespace lw::codegen {
namespace {

void call(EntryPoint* entry, std::span<void* const> buffers, void* workspace, lw_pool* pool) {
  RunState state;
  const InterruptibleRun interruptible(state);
  entry(buffers.data(), workspace, pool, &state);
  stop_if_interrupted();
  if (state.fault.extent != 0) fail("{}", describe(state.fault));
}

}  // namespace

struct Kernel::Code {
  Code(lower::Signature given, const std::string& object)
      : signature(std::move(given)),
        bytes(text_bytes(object)),
        linked(object),
        prepare(linked.function<EntryPoint>(kPrepareSymbol)),
        run(linked.function<EntryPoint>(kRunSymbol)) {}

  lower::Signature signature;
  int64_t bytes;
  LinkedCode linked;
  EntryPoint* prepare;
  EntryPoint* run;
};

Kernel::Kernel(const lower::Program& program, const Target& target)
    : Kernel(program.signature, machine_code(program, target, CodeFormat::Object)) {}

Kernel::Kernel(lower::Signature signature, const std::string& object)
    : code_(std::make_shared<Code>(std::move(signature), object)) {}

const lower::Signature& Kernel::signature() const { return code_->signature; }

int64_t Kernel::code_bytes() const { return code_->bytes; }

void Kernel::name_for_perf(std::string_view name) const {
  if (std::getenv("LOOPWRIGHT_PERF_MAP") == nullptr) return;
  // The entry points come first in their object.
  const auto start = reinterpret_cast<std::uintptr_t>(std::min(code_->prepare, code_->run, std::less()));
  std::ofstream(fmt::format("/tmp/perf-{}.map", getpid()), std::ios::app)
      << fmt::format("{:x} {:x} {:?}\n", start, code_->bytes, name);
}

void Kernel::prepare(std::span<void* const> buffers, void* workspace, lw_pool* pool) const {
  call(code_->prepare, buffers, workspace, pool);
}

void Kernel::run(std::span<void* const> buffers, void* workspace, lw_pool* pool) const {
  call(code_->run, buffers, workspace, pool);
}

EntryPoint* Kernel::entry_point() const { return code_->run; }

std::string describe(const Fault& fault) { return describe_stray_index(fault.index, fault.extent); }

std::string assembly_text(const lower::Program& program, const Target& target) {
  return machine_code(program, target, CodeFormat::Assembly);
}

}  // namespace lw::codegen
