#include "tuner/cost/metrics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "support/base/error.h"

namespace lw::cost {
namespace {

double squared_error(std::span<const Prediction> predictions) {
  double sum = 0;
  for (const Prediction& one : predictions) sum += std::pow(one.predicted - one.measured, 2);
  return sum;
}

std::map<std::size_t, std::vector<Prediction>> by_task(std::span<const Prediction> predictions) {
  std::map<std::size_t, std::vector<Prediction>> tasks;
  for (const Prediction& one : predictions) tasks[one.task].push_back(one);
  return tasks;
}

double best_measured(std::span<const Prediction> predictions) {
  return std::ranges::max(predictions, {}, &Prediction::measured).measured;
}

}  // namespace

double root_mean_square_error(std::span<const Prediction> predictions) {
  if (predictions.empty()) return 0;
  return std::sqrt(squared_error(predictions) / static_cast<double>(predictions.size()));
}

double r_squared(std::span<const Prediction> predictions) {
  if (std::ranges::adjacent_find(predictions, std::not_equal_to(), &Prediction::measured) ==
      predictions.end())
    return 0;
  double mean = 0;
  for (const Prediction& one : predictions) mean += one.measured / static_cast<double>(predictions.size());
  double variation = 0;
  for (const Prediction& one : predictions) variation += std::pow(one.measured - mean, 2);
  return 1 - (squared_error(predictions) / variation);
}

double mean_absolute_percentage_error(std::span<const Prediction> predictions) {
  double sum = 0;
  double count = 0;
  for (const Prediction& one : predictions) {
    if (one.measured == 0) continue;
    sum += std::abs(one.predicted - one.measured) / one.measured;
    ++count;
  }
  return count == 0 ? 0 : 100 * sum / count;
}

double pairwise_accuracy(std::span<const Prediction> predictions) {
  double pairs = 0;
  double right = 0;
  for (const auto& [task, programs] : by_task(predictions)) {
    for (const Prediction& faster : programs) {
      for (const Prediction& slower : programs) {
        if (faster.measured <= slower.measured) continue;
        ++pairs;
        if (faster.predicted >= slower.predicted) right += faster.predicted > slower.predicted ? 1 : 0.5;
      }
    }
  }
  return pairs == 0 ? 0.5 : right / pairs;
}

double top_k_score(std::span<const Prediction> predictions, std::size_t k,
                   std::span<const double> least_times) {
  invariant(k > 0, "a top-k score picks some program");
  double least = 0;
  double time = 0;
  for (auto& [task, programs] : by_task(predictions)) {
    const double best = best_measured(programs);
    if (best == 0) continue;
    std::ranges::stable_sort(programs, std::greater(), &Prediction::predicted);
    const double picked = best_measured(std::span(programs).first(std::min(k, programs.size())));
    if (picked == 0) return 0;
    const double own = least_times.empty() ? 1 : least_times[task];
    least += own;
    time += own * best / picked;
  }
  return least == 0 ? 0 : least / time;
}

std::vector<Prediction> out_of_fold_predictions(CostModel& model, std::span<const Sample> samples,
                                                std::size_t folds) {
  invariant(folds > 1, "some fold is left to learn from");
  std::vector<std::size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return samples[i].task; });
  const std::vector<float> measured = relative_throughputs(samples);
  std::vector<Prediction> predictions(samples.size());
  for (std::size_t fold = 0; fold < folds; ++fold) {
    std::vector<Sample> known;
    std::vector<Features> held_out;
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
      if (turn % folds == fold) {
        held_out.push_back(samples[order[turn]].features);
      } else {
        known.push_back(samples[order[turn]]);
      }
    }
    model.train(known);
    if (!model.is_informed()) return {};
    const std::vector<float> predicted = model.predict(held_out);
    for (std::size_t n = 0; n < predicted.size(); ++n) {
      const std::size_t i = order[fold + (n * folds)];
      predictions[i] = {samples[i].task, predicted[n], measured[i]};
    }
  }
  return predictions;
}

}  // namespace lw::cost
