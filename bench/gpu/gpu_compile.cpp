// Compiles a model's default kernels, and candidates drawn from its spaces, with NVRTC for an H100. It needs
// no GPU.
//
//   bench-gpu_compile MODEL [CANDIDATES]

#include <atomic>
#include <random>
#include <regex>

#include "compiler/codegen/gpu/source.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "session/engine/thread_pool.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/error.h"
#include "support/driver/nvrtc.h"

namespace lw {
namespace {

constexpr int kCapability = 90;
constexpr size_t kUsualCandidates = 200;

/// The most of any kernel of a task.
struct Usage {
  int registers = 0;
  int local_bytes = 0;
};

int largest(const std::string& log, const char* pattern) {
  const std::regex number(pattern);
  int most = 0;
  for (std::sregex_iterator match(log.begin(), log.end(), number); match != std::sregex_iterator(); ++match)
    most = std::max(most, std::stoi((*match)[1]));
  return most;
}

int compile_all(const std::filesystem::path& model, size_t candidates) {
  const Target target{.isa = "cuda", .gpu = Gpu{}};
  const driver::Nvrtc nvrtc;
  const std::vector<graph::WeightedTask> tasks =
      tuning::optimised_plan(*model::open_model(model, {}), {}).plan.tasks;
  const auto compile = [&](const Computation& computation, const Schedule& schedule) {
    const std::string text =
        codegen::gpu_source(lower::lower(computation, schedule, target), codegen::Dialect::Cuda).text;
    const std::string log = nvrtc.compile({.text = text, .flags = {"--ptxas-options=-v"}}, kCapability).log;
    return Usage{largest(log, R"(Used (\d+) registers)"), largest(log, R"((\d+) bytes (?:stack|spill))")};
  };

  const engine::ThreadPool pool(lw_available_cores());
  std::atomic<int> spilling_defaults = 0;
  pool.for_each(tasks.size(), [&](size_t task) {
    const Computation& computation = tasks[task].task.variants.front();
    const Usage usage = compile(computation, rules::default_schedule(computation, target));
    fmt::print("{:4} registers, {:4} bytes spilt: {}\n", usage.registers, usage.local_bytes,
               tasks[task].name);
    spilling_defaults += usage.local_bytes > 0 ? 1 : 0;
  });
  std::atomic<int> spilling_candidates = 0;
  pool.for_each(candidates, [&](size_t candidate) {
    std::mt19937_64 random(candidate);
    const Computation& computation = tasks[candidate % tasks.size()].task.variants.front();
    const std::vector<rules::DerivedSketch> sketches = rules::derive_sketches(computation, target);
    const Sketch& sketch = sketches[random() % sketches.size()].sketch;
    spilling_candidates +=
        compile(computation, sketch.fill(sketch.space.sample(random))).local_bytes > 0 ? 1 : 0;
  });
  fmt::print("{} defaults compiled, of which {} spill; {} candidates compiled, of which {} spill\n",
             tasks.size(), spilling_defaults.load(), candidates, spilling_candidates.load());
  return spilling_defaults > 0 ? 1 : 0;
}

}  // namespace
}  // namespace lw

int main(int argc, char** argv) try {
  if (argc < 2) lw::fail("usage: bench-gpu_compile MODEL [CANDIDATES]");
  return lw::compile_all(argv[1], argc > 2 ? std::stoul(argv[2]) : lw::kUsualCandidates);
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
