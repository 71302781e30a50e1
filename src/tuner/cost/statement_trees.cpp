#include "tuner/cost/statement_trees.h"

#include <algorithm>
#include <numeric>

namespace lw::cost {
namespace {

constexpr size_t kLeastExamples = 8;

/// The sum of the next `statements` scores, which it takes off the front.
float take_sum(std::span<const float>& scores, size_t statements) {
  const std::span<const float> own = scores.first(statements);
  scores = scores.subspan(statements);
  return std::accumulate(own.begin(), own.end(), 0.0F);
}

}  // namespace

std::unique_ptr<StatementTrees> StatementTrees::fit(std::span<const Example> examples,
                                                    const trees::TreeOptions& options) {
  std::vector<const Features*> programs(examples.size());
  std::ranges::transform(examples, programs.begin(), &Example::program);
  std::vector<size_t> columns = telling_columns(programs);
  if (examples.size() < kLeastExamples || columns.empty()) return nullptr;

  trees::FeatureRows rows{.width = columns.size()};
  for (const Features* program : programs) program->append_columns(columns, rows.values);
  const auto loss = [&](std::span<const float> scores, std::span<float> gradients,
                        std::span<float> hessians) {
    size_t row = 0;
    for (const auto& [program, target, weight] : examples) {
      const size_t statements = program->statements();
      const float error = take_sum(scores, statements) - target;
      // Each statement moves to mend the whole error, so many of them together would overshoot.
      const auto damping =
          static_cast<float>(std::max(static_cast<double>(statements) * options.learning_rate, 1.0));
      std::ranges::fill(gradients.subspan(row, statements), weight * error);
      std::ranges::fill(hessians.subspan(row, statements), weight * damping);
      row += statements;
    }
  };
  return std::make_unique<StatementTrees>(std::move(columns), trees::Trees(rows, loss, options));
}

std::vector<float> StatementTrees::predict(std::span<const Features> programs) const {
  trees::FeatureRows rows{.width = columns_.size()};
  for (const Features& program : programs) program.append_columns(columns_, rows.values);
  const std::vector<float> scores = trees_.predict(rows);
  std::span<const float> rest = scores;
  std::vector<float> sums(programs.size());
  for (size_t i = 0; i < programs.size(); ++i) sums[i] = take_sum(rest, programs[i].statements());
  return sums;
}

}  // namespace lw::cost
