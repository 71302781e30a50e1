#include "compiler/codegen/guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include "support/base/error.h"

namespace lw::testing {

std::shared_ptr<void> guarded_buffer(std::size_t bytes, Edge edge) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t guard = 16 * page;
  const std::size_t usable = (bytes + page - 1) / page * page;
  const std::size_t total = usable + (2 * guard);
  void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  invariant(mapping != MAP_FAILED, "mmap failed");
  char* start = static_cast<char*>(mapping) + guard;
  invariant(mprotect(start, usable, PROT_READ | PROT_WRITE) == 0, "mprotect failed");
  return {edge == Edge::Start ? start : start + usable - bytes, [=](void*) { munmap(mapping, total); }};
}

}  // namespace lw::testing
