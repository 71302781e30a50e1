#define _GNU_SOURCE
#include "support/runtime/thread_pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "support/runtime/cores.h"
#include "support/runtime/memory.h"

/* Each worker has a range of chunks in one atomic word, and a chunk belongs to whoever removes it from a
 * range. A loop ends when its chunks are done, whether or not every worker has seen it. A worker reads the
 * loop only while it holds a chunk, so one that comes late cannot mistake one loop for another. */

enum {
  /* Long enough to bridge the gap between two kernels. */
  SPIN_NANOSECONDS = 1000000,
  /* From here on a spinning thread offers its core, in case the thread it waits for is queued there. */
  YIELD_NANOSECONDS = 50000,
  SPINS_PER_CLOCK_READ = 64,
  /* Workers also compile, and the default follows `ulimit -s`, which may be tiny or huge. */
  STACK_BYTES = 8 << 20,
  MAX_CHUNKS_AT_ONCE = INT32_MAX,
  /* The lowest bit of a futex word says that someone may be asleep on it; the rest counts. */
  SLEEPING = 1,
  ONE = 2,
};

struct loop {
  void (*body)(void* closure, int64_t chunk, int worker);
  void* closure;
  int64_t first_chunk;
};

struct worker {
  alignas(LW_ALIGNMENT) _Atomic uint64_t range;
  struct lw_pool* pool;
  pthread_t thread;
};

struct lw_pool {
  int threads;
  bool has_core_for_each;
  struct loop loop;
  atomic_int callers_core;
  atomic_bool stopping;

  /* The process, by `generation`, in which a caller holds the pool; 0 if it is free. */
  alignas(LW_ALIGNMENT) atomic_uint held_in;
  unsigned started_in;
  /* The caller, and the threads that could be started. */
  int started;
  atomic_uint wakeups;

  alignas(LW_ALIGNMENT) atomic_uint unfinished;
  /* The first is the caller's. */
  struct worker workers[];
};

/* Grows in the child of a fork, which has the pools but none of their threads. */
static unsigned generation = 1;

static void note_fork(void) { ++generation; }

static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

static void sleep_while(atomic_uint* word, unsigned value) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

static void wake_all(atomic_uint* word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

struct spinner {
  int64_t spins;
  int64_t since;
};

/* Waits a moment. Returns false when it is time to sleep instead. */
static bool spin(struct spinner* spinner) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
  if (++spinner->spins % SPINS_PER_CLOCK_READ != 0) return true;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = ((int64_t)time.tv_sec * 1000000000) + time.tv_nsec;
  if (spinner->spins == SPINS_PER_CLOCK_READ) spinner->since = now;
  if (now - spinner->since > YIELD_NANOSECONDS) sched_yield();
  return now - spinner->since < SPIN_NANOSECONDS;
}

static uint64_t range_of(uint64_t begin, uint64_t end) { return (end << 32U) | begin; }
static uint32_t begin_of(uint64_t range) { return (uint32_t)range; }
static uint32_t end_of(uint64_t range) { return (uint32_t)(range >> 32U); }
static bool is_empty(uint64_t range) { return begin_of(range) == end_of(range); }

static bool take_first(struct worker* worker, uint32_t* chunk) {
  uint64_t range = atomic_load(&worker->range);
  while (!is_empty(range)) {
    if (atomic_compare_exchange_weak(&worker->range, &range, range + 1)) {
      *chunk = begin_of(range);
      return true;
    }
  }
  return false;
}

/* Takes a chunk from the far end of another worker's range. With `refill` it takes half of that range and
 * makes the rest of it the thief's own, so that stolen chunks also run in increasing order. */
static bool steal(struct lw_pool* pool, int thief, bool refill, uint32_t* chunk) {
  for (int distance = 1; distance < pool->threads; ++distance) {
    struct worker* victim = &pool->workers[(thief + distance) % pool->threads];
    uint64_t range = atomic_load(&victim->range);
    while (!is_empty(range)) {
      const uint32_t end = end_of(range);
      const uint32_t cut = refill ? end - ((end - begin_of(range) + 1) / 2) : end - 1;
      if (!atomic_compare_exchange_weak(&victim->range, &range, range_of(begin_of(range), cut))) continue;
      if (cut + 1 < end) atomic_store(&pool->workers[thief].range, range_of(cut + 1, end));
      *chunk = cut;
      return true;
    }
  }
  return false;
}

static void run_chunks(struct lw_pool* pool, int worker) {
  /* Until this worker has been dealt its range, the caller could overwrite a refill. */
  bool dealt = worker == 0;
  unsigned finished = 0;
  for (uint32_t chunk = 0;; ++finished) {
    if (take_first(&pool->workers[worker], &chunk)) {
      dealt = true;
    } else if (!steal(pool, worker, dealt, &chunk)) {
      break;
    }
    pool->loop.body(pool->loop.closure, pool->loop.first_chunk + chunk, worker);
  }
  if (finished == 0) return;
  const unsigned left = atomic_fetch_sub(&pool->unfinished, finished * ONE) - (finished * ONE);
  if (left == SLEEPING) wake_all(&pool->unfinished);
}

static bool is_wanted(struct worker* worker) {
  return !is_empty(atomic_load(&worker->range)) || atomic_load(&worker->pool->stopping);
}

static void wait_for_work(struct worker* worker) {
  struct spinner spinner = {0, 0};
  while (!is_wanted(worker)) {
    if (spin(&spinner)) continue;
    const unsigned wakeups = atomic_fetch_or(&worker->pool->wakeups, SLEEPING) | SLEEPING;
    if (!is_wanted(worker)) sleep_while(&worker->pool->wakeups, wakeups);
    return;
  }
}

static void* work(void* argument) {
  struct worker* worker = argument;
  struct lw_pool* pool = worker->pool;
  while (!atomic_load(&pool->stopping)) {
    wait_for_work(worker);
    /* When the other cores have something to do, Linux leaves a worker on the caller's, where it adds
     * nothing. Half of a busy core is worth more. */
    if (pool->has_core_for_each)
      lw_leave_core(atomic_load_explicit(&pool->callers_core, memory_order_relaxed));
    run_chunks(pool, (int)(worker - pool->workers));
  }
  return NULL;
}

/* If a thread cannot be started, the others steal its share. */
static void start_threads(struct lw_pool* pool) {
  for (int index = 0; index < pool->threads; ++index) {
    pool->workers[index].pool = pool;
    atomic_store(&pool->workers[index].range, 0);
  }
  /* Signals from outside are for the program's own threads. */
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  sigdelset(&blocked, SIGILL);
  sigdelset(&blocked, SIGFPE);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  for (pool->started = 1; pool->started < pool->threads; ++pool->started) {
    struct worker* worker = &pool->workers[pool->started];
    if (pthread_create(&worker->thread, &attributes, work, worker) != 0) break;
  }
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pool->started_in = generation;
}

static bool try_to_hold(struct lw_pool* pool) {
  unsigned holder = atomic_load(&pool->held_in);
  if (holder == generation || !atomic_compare_exchange_strong(&pool->held_in, &holder, generation))
    return false;
  if (pool->started_in != generation) start_threads(pool);
  return true;
}

static void run_on_pool(struct lw_pool* pool, struct loop loop, uint64_t chunks) {
  pool->loop = loop;
  atomic_store_explicit(&pool->callers_core, sched_getcpu(), memory_order_relaxed);
  atomic_store_explicit(&pool->unfinished, (unsigned)chunks * ONE, memory_order_relaxed);
  const uint64_t shares = chunks < (uint64_t)pool->threads ? chunks : (uint64_t)pool->threads;
  for (uint64_t share = 0; share < shares; ++share) {
    const uint64_t range = range_of(share * chunks / shares, (share + 1) * chunks / shares);
    atomic_store_explicit(&pool->workers[share].range, range, memory_order_release);
  }
  /* Either a worker that is going to sleep sees its range, or this thread sees its mark. */
  atomic_thread_fence(memory_order_seq_cst);
  if (atomic_load(&pool->wakeups) & SLEEPING) {
    atomic_fetch_add(&pool->wakeups, SLEEPING); /* carries: clears the mark and changes the count */
    wake_all(&pool->wakeups);
  }

  run_chunks(pool, 0);

  struct spinner spinner = {0, 0};
  while (atomic_load(&pool->unfinished) >= ONE) {
    if (spin(&spinner)) continue;
    const unsigned unfinished = atomic_fetch_or(&pool->unfinished, SLEEPING) | SLEEPING;
    if (unfinished >= ONE) sleep_while(&pool->unfinished, unfinished);
  }
}

struct lw_pool* lw_pool_create(int threads) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);

  if (threads < 1) threads = 1;
  const size_t bytes = sizeof(struct lw_pool) + ((size_t)threads * sizeof(struct worker));
  struct lw_pool* pool = lw_allocate(bytes);
  if (pool == NULL) return NULL;
  memset(pool, 0, bytes);
  pool->threads = threads;
  pool->has_core_for_each = threads > 1 && threads <= lw_available_cpus();
  pool->callers_core = -1;
  start_threads(pool);
  return pool;
}

void lw_pool_destroy(struct lw_pool* pool) {
  if (pool == NULL) return;
  if (pool->started_in == generation) {
    atomic_store(&pool->stopping, true);
    atomic_fetch_add(&pool->wakeups, ONE);
    wake_all(&pool->wakeups);
    for (int index = 1; index < pool->started; ++index) pthread_join(pool->workers[index].thread, NULL);
  }
  lw_free(pool);
}

int lw_pool_threads(const struct lw_pool* pool) { return pool == NULL ? 1 : pool->threads; }

void lw_parallel_for(struct lw_pool* pool, int64_t chunks,
                     void (*body)(void* closure, int64_t chunk, int worker), void* closure) {
  const bool threaded = lw_pool_threads(pool) > 1;
  for (int64_t next = 0; next < chunks;) {
    const int64_t count = chunks - next < MAX_CHUNKS_AT_ONCE ? chunks - next : MAX_CHUNKS_AT_ONCE;
    /* While another caller has the pool, this one works alone rather than wait. */
    if (threaded && count > 1 && try_to_hold(pool)) {
      run_on_pool(pool, (struct loop){body, closure, next}, (uint64_t)count);
      atomic_store_explicit(&pool->held_in, 0, memory_order_release);
      next += count;
    } else {
      body(closure, next++, 0);
    }
  }
}
