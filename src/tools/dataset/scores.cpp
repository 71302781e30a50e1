#include "tools/dataset/scores.h"

namespace lw::dataset {
namespace {

using loopwright::dataset::TopScores;

/// Tasks whose times add up.
class Network {
 public:
  void add(const RankedTask& task, double calls) {
    for (const cost::Prediction& one : task.predictions)
      predictions_.push_back({least_times_.size(), one.predicted, one.measured});
    least_times_.push_back(calls * task.best_seconds);
    least_time_ += least_times_.back();
    default_time_ += calls * task.default_seconds;
  }

  [[nodiscard]] TopScores scores() const {
    const double top1 = cost::top_k_score(predictions_, 1, least_times_);
    return {top1, cost::top_k_score(predictions_, 5, least_times_), top1 * default_time_ / least_time_};
  }

 private:
  std::vector<cost::Prediction> predictions_;
  std::vector<double> least_times_;
  double least_time_ = 0;
  double default_time_ = 0;
};

}  // namespace

loopwright::dataset::Scores scores_of(std::span<const RankedTask> tasks) {
  double programs = 0;
  for (const RankedTask& task : tasks) programs += static_cast<double>(task.predictions.size());
  loopwright::dataset::Scores scores;
  std::map<std::string, Network> networks;
  for (const RankedTask& task : tasks) {
    const double weight = static_cast<double>(task.predictions.size()) / programs;
    scores.rmse += weight * cost::root_mean_square_error(task.predictions);
    scores.r2 += weight * cost::r_squared(task.predictions);
    scores.mape += weight * cost::mean_absolute_percentage_error(task.predictions);
    scores.pairwise_accuracy += weight * cost::pairwise_accuracy(task.predictions);
    Network alone;
    alone.add(task, 1);
    const TopScores top = alone.scores();
    scores.top.top1 += weight * top.top1;
    scores.top.top5 += weight * top.top5;
    scores.top.over_default += weight * top.over_default;
    for (const auto& [network, calls] : task.calls) networks[network].add(task, static_cast<double>(calls));
  }
  for (const auto& [name, network] : networks) scores.networks[name] = network.scores();
  return scores;
}

}  // namespace lw::dataset
