#include "codegen/cpu/kernel.h"

#include "base/error.h"
#include "codegen/cpu/interruption.h"
#include "codegen/cpu/linked_code.h"
#include "codegen/cpu/machine_code.h"

namespace lw {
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
  Code(Signature given, const std::string& object)
      : signature(std::move(given)),
        bytes(text_bytes(object)),
        linked(object),
        prepare(linked.function<EntryPoint>(kPrepareSymbol)),
        run(linked.function<EntryPoint>(kRunSymbol)) {}

  Signature signature;
  int64_t bytes;
  LinkedCode linked;
  EntryPoint* prepare;
  EntryPoint* run;
};

Kernel::Kernel(const Program& program, const Target& target)
    : Kernel(program.signature, machine_code(program, target, CodeFormat::Object)) {}

Kernel::Kernel(Signature signature, const std::string& object)
    : code_(std::make_shared<Code>(std::move(signature), object)) {}

const Signature& Kernel::signature() const { return code_->signature; }

int64_t Kernel::code_bytes() const { return code_->bytes; }

void Kernel::prepare(std::span<void* const> buffers, void* workspace, lw_pool* pool) const {
  call(code_->prepare, buffers, workspace, pool);
}

void Kernel::run(std::span<void* const> buffers, void* workspace, lw_pool* pool) const {
  call(code_->run, buffers, workspace, pool);
}

EntryPoint* Kernel::entry_point() const { return code_->run; }

std::string describe(const Fault& fault) {
  return fmt::format("the index {} is out of range for a dimension of {}", fault.index, fault.extent);
}

std::string assembly_text(const Program& program, const Target& target) {
  return machine_code(program, target, CodeFormat::Assembly);
}

}  // namespace lw
