#include <algorithm>

#include "compiler/lower/passes.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::lower {
namespace {

constexpr int64_t kWorkspaceAlignment = 256;
// What does not fit the registers is reserved for every thread that the device can hold.
constexpr int64_t kMaxBytesOfThread = 16 << 10;
constexpr int64_t kMaxBytesOfAllThreads = 1 << 20;

void place(const Launch& launch, Program& program, const Gpu& gpu) {
  if (launch.blocks > INT32_MAX)
    fail("a launch would have {} blocks, but may have {}", launch.blocks, INT32_MAX);
  int64_t shared_bytes = 0;
  int64_t private_bytes = 0;
  visit(launch.body, [&](const Stmt& stmt) {
    const auto* allocation = stmt.as<Allocate>();
    if (allocation == nullptr) return;
    Buffer& buffer = *std::ranges::find(program.buffers, allocation->buffer, &Buffer::name);
    if (buffer.place == Buffer::Place::Block) {
      buffer.offset = shared_bytes;
      shared_bytes += round_up(buffer.bytes(), kGpuVectorBytes);
    } else {
      private_bytes += buffer.bytes();
    }
  });
  if (shared_bytes > gpu.max_shared_bytes)
    fail("a block would need {} bytes of shared memory, but the device has {}", shared_bytes,
         gpu.max_shared_bytes);
  const int64_t allowed = std::min(kMaxBytesOfThread, kMaxBytesOfAllThreads / launch.threads);
  if (private_bytes > allowed) {
    fail("each thread would need {} bytes of its own, but may have {}; use smaller tiles, or compute_shared",
         private_bytes, allowed);
  }
}

}  // namespace

void place_buffers(Program& program, const Gpu& gpu) {
  for (Buffer& buffer : program.buffers) {
    if (buffer.place != Buffer::Place::Workspace) continue;
    buffer.offset = program.signature.common_bytes;
    program.signature.common_bytes += round_up(buffer.bytes(), kWorkspaceAlignment);
  }
  for (const Body* body : {&program.prepare, &program.run}) {
    for (const Stmt& stmt : *body) place(*stmt.as<Launch>(), program, gpu);
  }
}

}  // namespace lw::lower
