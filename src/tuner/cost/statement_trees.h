#pragma once

#include <memory>

#include "support/trees/trees.h"
#include "tuner/cost/model.h"

namespace lw::cost {

/// Trees that score each statement of a program. The program's score is the sum.
class StatementTrees final : public Predictor {
 public:
  struct Example {
    const Features* program;
    float target;
    float weight;
  };

  /// Minimises the weighted squared error. Null if there is too little to learn from.
  static std::unique_ptr<StatementTrees> fit(std::span<const Example> examples,
                                             const trees::TreeOptions& options);

  /// `columns` are the features that `trees` read.
  StatementTrees(std::vector<size_t> columns, trees::Trees trees)
      : columns_(std::move(columns)), trees_(std::move(trees)) {}

  [[nodiscard]] std::vector<float> predict(std::span<const Features> programs) const override;
  [[nodiscard]] const std::vector<size_t>& columns() const { return columns_; }
  [[nodiscard]] const trees::Trees& trees() const { return trees_; }

 private:
  std::vector<size_t> columns_;
  trees::Trees trees_;
};

}  // namespace lw::cost
