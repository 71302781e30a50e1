#include "session/worker.h"

#include "autotune/costs/kernel_server.h"
#include "measure/serve.h"
#include "session/lower_variant.h"

int loopwright_worker_main(int argc, char** argv) {
  namespace autotune = loopwright::autotune;
  return argc > 1 && argv[1] == autotune::kKernelService ? autotune::serve_kernels()
                                                         : lw::serve_measurements(lw::lower_variant);
}
