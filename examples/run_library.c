/* Runs a model that `loopwright compile MODEL -o libnet.so` has written:
 *
 *   cc run_library.c -I. -L. -lnet -Wl,-rpath,. -o run_library
 *   ./run_library RUNS INPUT... OUTPUT...
 *
 * The files hold raw elements. It prints the milliseconds of each run. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "libnet.h"

static void require(int holds, const char* problem) {
  if (holds) return;
  fprintf(stderr, "run_library: %s\n", problem);
  exit(1);
}

static void* allocate(size_t bytes) {
  void* memory = malloc(bytes + 1);
  require(memory != NULL, "out of memory");
  return memory;
}

static double milliseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (1e3 * (double)now.tv_sec) + (1e-6 * (double)now.tv_nsec);
}

int main(int argc, char** argv) {
  require(argc == 2 + NET_INPUT_COUNT + NET_OUTPUT_COUNT,
          "give a number of runs, and a file for each input and output");
  char** names = argv + 2;
  const void* inputs[NET_INPUT_COUNT + 1];
  for (int i = 0; i < NET_INPUT_COUNT; ++i) {
    const size_t bytes = net_inputs[i].bytes;
    void* elements = allocate(bytes);
    FILE* file = fopen(*names++, "rb");
    require(file != NULL && fread(elements, 1, bytes, file) == bytes && fclose(file) == 0,
            "cannot read an input");
    inputs[i] = elements;
  }
  void* outputs[NET_OUTPUT_COUNT];
  for (int i = 0; i < NET_OUTPUT_COUNT; ++i) outputs[i] = allocate(net_outputs[i].bytes);

  void* workspace = allocate(NET_WORKSPACE_BYTES);
  net_threads* threads = net_threads_create(0);
  for (long runs = strtol(argv[1], NULL, 10); runs > 0; --runs) {
    const double start = milliseconds();
    const net_status status = net_run(inputs, outputs, workspace, threads);
    require(status == NET_OK, net_status_text(status));
    printf("%.4f\n", milliseconds() - start);
  }
  net_threads_destroy(threads);

  for (int i = 0; i < NET_OUTPUT_COUNT; ++i) {
    const size_t bytes = net_outputs[i].bytes;
    FILE* file = fopen(*names++, "wb");
    require(file != NULL && fwrite(outputs[i], 1, bytes, file) == bytes && fclose(file) == 0,
            "cannot write an output");
  }
  return 0;
}
