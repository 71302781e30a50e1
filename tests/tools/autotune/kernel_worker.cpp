// The worker's service for kernels alone, so that these tests need not link the compiler.

#include "tools/autotune/costs/kernel_server.h"

int main(int argc, char** argv) { return loopwright::autotune::serve_kernels({argv, argv + argc}); }
