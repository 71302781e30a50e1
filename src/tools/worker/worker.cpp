#include "session/worker.h"

#include <fmt/core.h>

#include <cstdio>

#include "autotune/costs/kernel_server.h"
#include "base/helper_thread.h"
#include "measure/serve.h"
#include "session/lower_variant.h"
#include "session/timing_worker.h"

namespace {

int serve(std::span<char* const> arguments) {
  namespace autotune = loopwright::autotune;
  const std::string_view service = arguments.size() > 1 ? arguments[1] : "";
  if (service == autotune::kKernelService) return autotune::serve_kernels(arguments);
  if (service == lw::kNetworkService) return lw::serve_network_timings(arguments);
  return lw::serve_measurements(arguments, lw::lower_variant);
}

}  // namespace

int loopwright_worker_main(int argc, char** argv) {
  try {
    return lw::with_enough_stack([&] { return serve({argv, argv + argc}); });
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
