// How well the cost model predicts the trials of a tuning database that it has not seen.
// Usage: bench-cost_model DATABASE, on the machine that tuned.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"
#include "tuner/cost/metrics.h"
#include "tuner/records/store.h"

namespace lw {
namespace {

std::vector<cost::Sample> samples_in(const char* database) {
  std::map<std::pair<std::string, int>, size_t> tasks;
  std::vector<cost::Sample> samples;
  Target target = find_target();
  records::RecordStore(database, records::RecordStore::Access::Read)
      .for_each([&](const records::Record& record) {
        if (record.status == records::Record::Status::Failed || record.target != target.key()) return;
        target.threads = record.threads;
        const Computation computation =
            lang::parse_computation(record.variant.empty() ? record.computation : record.variant);
        const size_t task =
            tasks.try_emplace({record.computation, record.threads}, tasks.size()).first->second;
        samples.push_back({task,
                           cost::extract_features(replay(computation, lang::parse_schedule(record.schedule)),
                                                  target, false),
                           record.gain});
      });
  return samples;
}

/// What the features' own count of cycles says, with no learning.
std::vector<cost::Prediction> estimates_of(std::span<const cost::Sample> samples) {
  const size_t column =
      std::ranges::find(cost::feature_names(), "program.cycles") - cost::feature_names().begin();
  std::vector<cost::Sample> estimated;
  for (const cost::Sample& sample : samples) {
    const std::vector<float>& rows = sample.features.rows;
    estimated.push_back({.task = sample.task, .throughput = rows.empty() ? 1 : std::exp2(-rows[column])});
  }
  const std::vector<float> predicted = cost::relative_throughputs(estimated);
  const std::vector<float> measured = cost::relative_throughputs(samples);
  std::vector<cost::Prediction> predictions(samples.size());
  for (size_t i = 0; i < samples.size(); ++i) predictions[i] = {samples[i].task, predicted[i], measured[i]};
  return predictions;
}

void print_row(std::string_view name, std::span<const cost::Prediction> predictions) {
  fmt::print("| {} | {} | {:.3f} | {:.2f} | {:.2f} | {:.2f} | {:.2f} |\n", name, predictions.size(),
             cost::root_mean_square_error(predictions), cost::r_squared(predictions),
             cost::pairwise_accuracy(predictions), cost::top_k_score(predictions, 1),
             cost::top_k_score(predictions, 5));
}

}  // namespace
}  // namespace lw

int main(int argc, char** argv) try {
  if (argc != 2) {
    fmt::print(stderr, "usage: bench-cost_model DATABASE\n");
    return 2;
  }
  const std::vector<lw::cost::Sample> samples = lw::samples_in(argv[1]);
  fmt::print(
      "| Predictor | Trials | RMSE | R² | Pairs in order | Top-1 | Top-5 |\n|---|---|---|---|---|---|---|\n");
  lw::print_row("Count of cycles", lw::estimates_of(samples));
  lw::print_row("Trees, 5 folds", lw::cost::out_of_fold_predictions(*lw::cost::make_tree_model(1), samples));
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-cost_model: %s\n", error.what());
  return 1;
}
