// How the shipped cost model carries over to other hardware:
//   bench-transfer DATASET
// Of each held-out task in the dataset, the models learn from a few programs and are scored on the rest.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "session/tuning/cost_model_file.h"
#include "support/base/error.h"
#include "tools/dataset/examples.h"
#include "tools/dataset/files.h"
#include "tuner/cost/metrics.h"

namespace lw::dataset {
namespace {

/// The programs of a survey are in random order. So many at its start are never scored.
constexpr size_t kMostTrials = 32;

void print_scores(std::string_view name, size_t trials, const cost::Predictor& model,
                  std::span<const Examples> all) {
  std::vector<cost::Prediction> predictions;
  for (size_t task = 0; task < all.size(); ++task) {
    const std::span<const float> shares = std::span(all[task].shares).subspan(kMostTrials);
    const std::vector<float> scores = model.predict(std::span(all[task].features).subspan(kMostTrials));
    for (size_t i = 0; i < scores.size(); ++i) predictions.push_back({task, scores[i], shares[i]});
  }
  fmt::print("| {} | {} | {:.3f} | {:.3f} | {:.3f} |\n", name, trials, cost::pairwise_accuracy(predictions),
             cost::top_k_score(predictions, 1), cost::top_k_score(predictions, 5));
}

void run(const std::filesystem::path& folder) {
  const Dataset dataset = read_dataset(folder);
  std::vector<Examples> all = examples_of(dataset, Split::HeldOut);
  std::erase_if(all, [](const Examples& examples) { return examples.programs.size() < 2 * kMostTrials; });
  if (all.empty()) fail("the dataset has no held-out task with {} programs", 2 * kMostTrials);
  fmt::print(
      "{} tasks\n\n| Model | Trials a task | Pairs in order | Top-1 | Top-5 |\n|---|---|---|---|---|\n",
      all.size());
  print_scores("Pretrained", 0, *tuning::load_predictor({}), all);
  for (const size_t trials : {kMostTrials / 4, kMostTrials}) {
    std::vector<cost::Sample> samples;
    for (size_t task = 0; task < all.size(); ++task) {
      for (size_t i = 0; i < trials; ++i)
        samples.push_back({task, all[task].features[i], all[task].shares[i]});
    }
    for (const bool is_cold : {false, true}) {
      const std::unique_ptr<cost::CostModel> model =
          tuning::open_cost_model(is_cold ? "none" : "", Target{}, 0);
      model->train(samples);
      print_scores(is_cold ? "Trees from nothing" : "Pretrained, with the residual", trials, *model, all);
    }
  }
}

}  // namespace
}  // namespace lw::dataset

int main(int argc, char** argv) try {
  if (argc != 2) lw::fail("usage: bench-transfer DATASET");
  lw::dataset::run(argv[1]);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
