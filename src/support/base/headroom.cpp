#include "support/base/headroom.h"

#include <cxxabi.h>
#include <sys/mman.h>

#include "support/base/error.h"

namespace lw::inline base {
namespace {

/// Several times what an ordinary kernel takes to compile.
constexpr std::size_t kHeadroomBytes = std::size_t{32} << 20;
/// The addresses that glibc reserves while it makes a thread's heap. A thread without one takes a whole page
/// for each allocation.
constexpr std::size_t kThreadHeapBytes = std::size_t{128} << 20;

/// Touches no memory. Every mapping counts against `ulimit -v`, and a writable one against `ulimit -d` too.
bool can_map(std::size_t bytes, int protection) {
  void* start = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return false;
  munmap(start, bytes);
  return true;
}

}  // namespace

void require_headroom() {
  // A thread's first exception allocates this record, and the process ends if it cannot.
  [[maybe_unused]] const void* volatile record = abi::__cxa_get_globals();
  if (!can_map(kHeadroomBytes, PROT_READ | PROT_WRITE)) {
    fail("out of memory: compiling needs {} MB to spare under this process's limits (see ulimit -v and -d)",
         kHeadroomBytes >> 20U);
  }
}

bool has_room_for_threads(std::size_t threads) {
  return can_map(threads * (kThreadStackBytes + kThreadHeapBytes), PROT_NONE) &&
         can_map((threads * kThreadStackBytes) + kHeadroomBytes, PROT_READ | PROT_WRITE);
}

}  // namespace lw::inline base
