#include "support/runtime/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

void* lw_allocate(size_t bytes) {
  const int huge = bytes >= HUGE_PAGE_BYTES;
  void* memory = NULL;
  if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : LW_ALIGNMENT, bytes > 0 ? bytes : 1) != 0) return NULL;
  /* Only advice: without huge pages the memory works all the same. */
  if (huge) madvise(memory, bytes - (bytes % HUGE_PAGE_BYTES), MADV_HUGEPAGE);
  return memory;
}

void lw_free(void* memory) { free(memory); }
