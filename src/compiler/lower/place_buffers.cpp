#include <set>

#include "compiler/lower/passes.h"
#include "support/base/arithmetic.h"
#include "support/runtime/memory.h"

namespace lw::lower {
namespace {

constexpr int64_t kMaxStackBytes = 2048;
// Workers' parts of the workspace lie whole pages apart, which keeps hardware prefetches from colliding.
constexpr int64_t kPageBytes = 4096;

std::set<Symbol> allocated_in_parallel(const Body& body) {
  std::set<Symbol> names;
  visit(body, [&](const Stmt& outer) {
    const auto* loop = outer.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Parallel) return;
    visit(loop->body, [&](const Stmt& inner) {
      if (const auto* allocation = inner.as<Allocate>()) names.insert(allocation->buffer);
    });
  });
  return names;
}

}  // namespace

void place_buffers(Program& program) {
  std::set<Symbol> per_worker = allocated_in_parallel(program.run);
  per_worker.merge(allocated_in_parallel(program.prepare));
  Signature& signature = program.signature;
  for (Buffer& buffer : program.buffers) {
    if (buffer.place != Buffer::Place::Stack || buffer.bytes() <= kMaxStackBytes) continue;
    const bool is_private = per_worker.contains(buffer.name);
    int64_t& used = is_private ? signature.per_worker_bytes : signature.common_bytes;
    buffer.place = is_private ? Buffer::Place::PerWorker : Buffer::Place::Workspace;
    buffer.offset = used;
    used += round_up(buffer.bytes(), LW_ALIGNMENT);
  }
  signature.common_bytes = round_up(signature.common_bytes, kPageBytes);
  signature.per_worker_bytes = round_up(signature.per_worker_bytes, kPageBytes);
}

}  // namespace lw::lower
