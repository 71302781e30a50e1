#include "support/base/worker_memory.h"

#include <sys/mman.h>

namespace lw::inline base {

WorkerMemory::WorkerMemory(std::size_t size)
    : WorkerMemory(memfd_create("loopwright", MFD_CLOEXEC), size, 0) {}

WorkerMemory WorkerMemory::of_parent(std::size_t size, std::size_t read_only) {
  return {kChildDescriptor, size, read_only};
}

WorkerMemory::WorkerMemory(int file, std::size_t size, std::size_t read_only)
    : file_(file, "share memory with the worker") {
  if (size == 0) return;
  void* start = ftruncate(descriptor(), static_cast<off_t>(size)) == 0
                    ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor(), 0)
                    : MAP_FAILED;
  if (start == MAP_FAILED) {
    fail("cannot share {} bytes with the worker: {}", size, std::generic_category().message(errno));
  }
  bytes_ = {static_cast<std::byte*>(start), size};
  invariant(mprotect(start, read_only, PROT_READ) == 0, "shared memory cannot be protected");
}

WorkerMemory::~WorkerMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

std::size_t WorkerMemory::whole_pages(std::size_t size) {
  const auto page = static_cast<std::size_t>(getpagesize());
  return (size + page - 1) / page * page;
}

}  // namespace lw::inline base
