#include "support/base/trim_memory.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace lw::inline base {
namespace {

int drop_pages_if_ours(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto holds_this_code = [&](const auto& segment) {
    return segment.p_type == PT_LOAD &&
           reinterpret_cast<std::uintptr_t>(&trim_memory) - object->dlpi_addr - segment.p_vaddr <
               segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_this_code)) return 0;
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  for (const auto& segment : segments) {
    // The others have been changed since they were read from the file.
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const std::uintptr_t start = (object->dlpi_addr + segment.p_vaddr + page - 1) / page * page;
    const std::uintptr_t end = (object->dlpi_addr + segment.p_vaddr + segment.p_filesz) / page * page;
    if (start >= end) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTNEED);
  }
  return 1;
}

}  // namespace

void trim_memory() {
  malloc_trim(0);
  dl_iterate_phdr(drop_pages_if_ours, nullptr);
}

}  // namespace lw::inline base
