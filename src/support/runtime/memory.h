#ifndef LOOPWRIGHT_RUNTIME_MEMORY_H
#define LOOPWRIGHT_RUNTIME_MEMORY_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A cache line, and the widest vector. */
#define LW_ALIGNMENT 64

/* Uninitialised memory aligned to LW_ALIGNMENT, or NULL if there is none. Large blocks ask for huge pages. */
void* lw_allocate(size_t bytes);
void lw_free(void* memory);

#ifdef __cplusplus
}
#endif

#endif
