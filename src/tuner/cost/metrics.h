#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tuner/cost/model.h"

namespace lw::cost {

/// What a model said of a program, beside what was measured. Both are shares of the best of its task.
struct Prediction {
  std::size_t task = 0;
  double predicted = 0;
  double measured = 0;
};

/// 0 without predictions.
double root_mean_square_error(std::span<const Prediction> predictions);

/// The share of the measurements' variance that the predictions explain; 0 if they do not vary.
double r_squared(std::span<const Prediction> predictions);

/// In percent, over the programs that ran; 0 without any.
double mean_absolute_percentage_error(std::span<const Prediction> predictions);

/// Of the pairs within a task that measured differently, the share predicted in the right order. A predicted
/// tie counts as half, and so does having no pair.
double pairwise_accuracy(std::span<const Prediction> predictions);

/// TenSet's score: the tasks' least times over the least times among the `k` programs of each that are
/// predicted fastest. `least_times` has each task's, times its calls; without it they are all 1.
double top_k_score(std::span<const Prediction> predictions, std::size_t k,
                   std::span<const double> least_times = {});

/// Predicts each sample, in order, after training `model` on the folds that do not hold it. Each task's
/// samples are dealt to the folds in turn. Gives nothing if some fold leaves too little to learn from.
std::vector<Prediction> out_of_fold_predictions(CostModel& model, std::span<const Sample> samples,
                                                std::size_t folds = 5);

}  // namespace lw::cost
