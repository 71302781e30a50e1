#include "session/worker.h"

#include "autotune/costs/kernel_server.h"
#include "measure/serve.h"
#include "session/lower_variant.h"

int loopwright_worker_main(int argc, char** argv) {
  namespace autotune = loopwright::autotune;
  const std::span arguments(argv, argc);
  return argc > 1 && argv[1] == autotune::kKernelService ? autotune::serve_kernels(arguments)
                                                         : lw::serve_measurements(arguments, lw::lower_variant);
}
