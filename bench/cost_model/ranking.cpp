// How many candidates a second the cost model ranks, and how long it takes to train.
// Usage: bench-ranking MODEL, an .onnx or .lw file whose inputs have fixed shapes.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "compiler/rules/derive.h"
#include "session/model/binding.h"
#include "session/model/model.h"
#include "tuner/cost/model.h"
#include "tuner/cost/sketch_features.h"

namespace lw {
namespace {

constexpr size_t kPointsPerTask = 512;

struct Batch {
  size_t task;
  const Computation* computation;
  Sketch sketch;
  std::vector<autotune::Point> points;
};

double seconds_of(const auto& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Random points, dealt evenly over the sketches of each task.
std::vector<Batch> draw_batches(const graph::Plan& plan, const Target& target, std::mt19937_64& random) {
  std::vector<Batch> batches;
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    const Computation& computation = plan.tasks[task].task.variants.front();
    const std::vector<rules::DerivedSketch> sketches = rules::derive_sketches(computation, target);
    for (const rules::DerivedSketch& derived : sketches) {
      Batch& batch = batches.emplace_back(Batch{task, &computation, derived.sketch});
      while (batch.points.size() * sketches.size() < kPointsPerTask)
        batch.points.push_back(batch.sketch.space.sample(random));
    }
  }
  return batches;
}

std::vector<cost::Features> features_in(const Batch& batch, const Target& target) {
  std::vector<cost::Features> programs;
  for (std::optional<cost::Features>& one :
       cost::features_of(*batch.computation, batch.sketch, batch.points, target, true)) {
    if (one) programs.push_back(std::move(*one));
  }
  return programs;
}

/// Nothing runs here. Random throughputs grow full trees, which are the slowest to train and to ask.
std::vector<cost::Sample> made_up_samples(std::span<const Batch> batches, const Target& target,
                                          std::mt19937_64& random) {
  std::vector<cost::Sample> samples;
  for (const Batch& batch : batches) {
    for (cost::Features& features : features_in(batch, target))
      samples.push_back({batch.task, std::move(features), std::uniform_real_distribution(0.1, 1.0)(random)});
  }
  std::ranges::shuffle(samples, random);
  return samples;
}

void run(const char* file) {
  const std::unique_ptr<model::Model> source = model::open_model(file, {});
  const graph::Plan plan =
      source->plan(model::bind_shapes(*source, {}, {}), {}, graph::PlanMode::Optimised).plan;
  Target target = find_target();
  std::mt19937_64 random(1);
  const std::vector<Batch> batches = draw_batches(plan, target, random);
  const std::vector<cost::Sample> samples = made_up_samples(batches, target, random);
  const std::unique_ptr<cost::CostModel> model = cost::make_tree_model(1);

  fmt::print("| Samples | Training, ms |\n|---|---|\n");
  for (const size_t wanted : {200, 3000}) {
    const auto some = std::span(samples).first(std::min(wanted, samples.size()));
    fmt::print("| {} | {:.0f} |\n", some.size(), 1e3 * seconds_of([&] { model->train(some); }));
  }

  fmt::print("\n| Threads | Tasks | Sketches | Candidates | Ranked a second |\n|---|---|---|---|---|\n");
  for (const int threads : {1, 2}) {
    target.threads = threads;
    size_t ranked = 0;
    const double seconds = seconds_of([&] {
      for (const Batch& batch : batches) ranked += model->predict(features_in(batch, target)).size();
    });
    fmt::print("| {} | {} | {} | {} | {:.0f} |\n", threads, plan.tasks.size(), batches.size(), ranked,
               static_cast<double>(ranked) / seconds);
  }
}

}  // namespace
}  // namespace lw

int main(int argc, char** argv) try {
  if (argc != 2) {
    fmt::print(stderr, "usage: bench-ranking MODEL\n");
    return 2;
  }
  lw::run(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-ranking: %s\n", error.what());
  return 1;
}
