// Prints the fp32 GFLOP/s that fused multiply-adds on registers reach: fma_peak THREADS SECONDS.
// Build it with -O2 -march=native -ffp-contract=fast -pthread.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(__AVX512F__)
enum { kLanes = 16, kChains = 24 };
#elif defined(__AVX__)
enum { kLanes = 8, kChains = 12 };
#elif defined(__aarch64__)
enum { kLanes = 4, kChains = 24 };
#else
enum { kLanes = 4, kChains = 12 };
#endif
enum { kSteps = 1 << 16, kMostThreads = 4096 };
static const double kSliceSeconds = 0.05;

typedef float Vector __attribute__((vector_size(kLanes * sizeof(float))));

// Volatile, so that the compiler can neither work the sums out nor drop them.
static volatile float factor = 0.5F;
static _Thread_local volatile Vector sink;

// There are enough independent chains to hide the instruction's latency, and few enough for the registers.
static double run_chains(void) {
  const Vector half = (Vector){0} + factor;
  Vector sums[kChains];
#pragma GCC unroll 32
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = half + factor;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 32
    for (int chain = 0; chain < kChains; ++chain) sums[chain] = (sums[chain] * half) + half;
  }
#pragma GCC unroll 32
  for (int chain = 0; chain < kChains; ++chain) sink = sums[chain];
  return 2.0 * kLanes * kChains * kSteps;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (1e-9 * (double)time.tv_nsec);
}

typedef struct {
  pthread_t thread;
  double deadline;
  double operations;
} Worker;

static void* work(void* argument) {
  Worker* worker = argument;
  while (now() < worker->deadline) worker->operations += run_chains();
  return NULL;
}

static double gflops_of_slice(long threads) {
  static Worker workers[kMostThreads];
  const double start = now();
  for (long i = 0; i < threads; ++i) {
    workers[i] = (Worker){.deadline = start + kSliceSeconds};
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) {
      fputs("fma_peak: cannot start a thread\n", stderr);
      exit(1);
    }
  }
  double operations = 0;
  for (long i = 0; i < threads; ++i) {
    pthread_join(workers[i].thread, NULL);
    operations += workers[i].operations;
  }
  return operations / (now() - start) * 1e-9;
}

int main(int argc, char** argv) {
  const long threads = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
  if (threads < 1 || threads > kMostThreads) {
    fputs("usage: fma_peak THREADS SECONDS\n", stderr);
    return 2;
  }
  // The best slice: a peak lowered by another process would flatter whatever is compared with it.
  const double end = now() + strtod(argv[2], NULL);
  double peak = 0;
  do {
    const double gflops = gflops_of_slice(threads);
    if (gflops > peak) peak = gflops;
  } while (now() < end);
  printf("%f\n", peak);
  return 0;
}
