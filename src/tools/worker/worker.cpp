#include "tools/worker/worker.h"

#include <fmt/core.h>

#include <cstdio>

#include "session/engine/lower_variant.h"
#include "session/tuning/timing_worker.h"
#include "support/base/helper_thread.h"
#include "tools/autotune/costs/kernel_server.h"
#include "tuner/measure/serve.h"

namespace {

int serve(std::span<char* const> arguments) {
  namespace autotune = loopwright::autotune;
  const std::string_view service = arguments.size() > 1 ? arguments[1] : "";
  if (service == autotune::kKernelService) return autotune::serve_kernels(arguments);
  if (service == lw::tuning::kNetworkService) return lw::tuning::serve_network_timings(arguments);
  return lw::measure::serve_measurements(arguments, lw::engine::lower_variant);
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
