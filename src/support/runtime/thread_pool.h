#ifndef LOOPWRIGHT_RUNTIME_THREAD_POOL_H
#define LOOPWRIGHT_RUNTIME_THREAD_POOL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lw_pool;

/* The physical cores that this process may use, by its CPU set and its cgroup's quota. At least 1. */
int lw_available_cores(void);

/* `threads` counts the caller. Returns NULL if there is no memory. */
struct lw_pool* lw_pool_create(int threads);
void lw_pool_destroy(struct lw_pool* pool);
int lw_pool_threads(const struct lw_pool* pool);

/* Calls `body` once for each chunk in [0, chunks), and returns when all have finished. `worker` is below
 * lw_pool_threads(pool), and no two running chunks of one call share it. A NULL pool runs on the caller. */
void lw_parallel_for(struct lw_pool* pool, int64_t chunks,
                     void (*body)(void* closure, int64_t chunk, int worker), void* closure);

#ifdef __cplusplus
}
#endif

#endif
