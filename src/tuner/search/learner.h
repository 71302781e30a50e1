#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tuner/cost/model.h"

namespace lw::search {

/// The one cost model of a run, and the trials of all tasks that it learns from.
class Learner {
 public:
  explicit Learner(std::unique_ptr<cost::CostModel> model) : model_(std::move(model)) {}

  /// A number for `Sample::task`.
  size_t add_task() { return tasks_++; }
  void add(cost::Sample sample);
  /// Trains if the samples have grown by enough since the last time, which bounds training's share of a run.
  void refresh();

  [[nodiscard]] const cost::CostModel& model() const { return *model_; }

 private:
  void thin_out();

  std::unique_ptr<cost::CostModel> model_;
  /// Oldest first.
  std::vector<cost::Sample> samples_;
  size_t unlearned_ = 0;
  size_t tasks_ = 0;
};

}  // namespace lw::search
