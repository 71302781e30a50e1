#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include "autotune/trees.h"
#include "cost/model.h"

namespace lw {
namespace {

using loopwright::autotune::FeatureRows;
using loopwright::autotune::TreeOptions;
using loopwright::autotune::Trees;

constexpr size_t kLeastSamples = 8;
/// Weighing by throughput alone would teach nothing about programs that fail.
constexpr float kLeastWeight = 0.05F;

TreeOptions tree_options(std::uint64_t seed) {
  return {.rounds = 40,
          .depth = 5,
          .learning_rate = 0.25,
          .least_leaf_weight = 1,
          .l2_penalty = 1,
          .feature_share = 0.3,
          .bins = 32,
          .seed = static_cast<std::uint32_t>(seed)};
}

/// The columns that vary, and only one of any that are equal: the time to train goes with their number.
std::vector<size_t> telling_columns(std::span<const Features* const> programs) {
  const size_t width = feature_names().size();
  std::vector<std::vector<float>> columns(width);
  for (const Features* program : programs) {
    for (size_t start = 0; start < program->rows.size(); start += width) {
      for (size_t column = 0; column < width; ++column)
        columns[column].push_back(program->rows[start + column]);
    }
  }
  std::vector<size_t> kept;
  std::set<std::vector<float>> seen;
  for (size_t column = 0; column < width; ++column) {
    const bool varies =
        std::ranges::adjacent_find(columns[column], std::not_equal_to()) != columns[column].end();
    if (varies && seen.insert(std::move(columns[column])).second) kept.push_back(column);
  }
  return kept;
}

/// The sum of the next `statements` scores, which it takes off the front.
float take_sum(std::span<const float>& scores, size_t statements) {
  const std::span<const float> own = scores.first(statements);
  scores = scores.subspan(statements);
  return std::accumulate(own.begin(), own.end(), 0.0F);
}

class TreeModel : public CostModel {
 public:
  explicit TreeModel(std::uint64_t seed) : options_(tree_options(seed)) {}

  void train(std::span<const Sample> samples) override {
    const std::vector<float> shares = relative_throughputs(samples);
    std::vector<const Features*> programs;
    programs.reserve(samples.size());
    for (const Sample& sample : samples) programs.push_back(&sample.features);
    trees_.reset();
    columns_ = telling_columns(programs);
    if (samples.size() < kLeastSamples || columns_.empty() || std::ranges::max(shares) == 0) return;

    FeatureRows rows{.width = columns_.size()};
    for (const Features* program : programs) append(rows, *program);
    const auto loss = [&](std::span<const float> scores, std::span<float> gradients,
                          std::span<float> hessians) {
      size_t row = 0;
      for (size_t i = 0; i < programs.size(); ++i) {
        const size_t statements = programs[i]->statements();
        const float error = take_sum(scores, statements) - shares[i];
        const float weight = std::max(shares[i], kLeastWeight);
        // Each statement moves to mend the whole error, so many of them together would overshoot.
        const auto damping =
            static_cast<float>(std::max(static_cast<double>(statements) * options_.learning_rate, 1.0));
        std::ranges::fill(gradients.subspan(row, statements), weight * error);
        std::ranges::fill(hessians.subspan(row, statements), weight * damping);
        row += statements;
      }
    };
    trees_.emplace(rows, loss, options_);
  }

  [[nodiscard]] bool is_informed() const override { return trees_.has_value(); }

  [[nodiscard]] std::vector<float> predict(std::span<const Features> programs) const override {
    std::vector<float> sums(programs.size());
    if (!trees_) return sums;
    FeatureRows rows{.width = columns_.size()};
    for (const Features& program : programs) append(rows, program);
    const std::vector<float> scores = trees_->predict(rows);
    std::span<const float> rest = scores;
    for (size_t i = 0; i < programs.size(); ++i) sums[i] = take_sum(rest, programs[i].statements());
    return sums;
  }

 private:
  void append(FeatureRows& rows, const Features& program) const {
    for (size_t start = 0; start < program.rows.size(); start += feature_names().size()) {
      for (const size_t column : columns_) rows.values.push_back(program.rows[start + column]);
    }
  }

  TreeOptions options_;
  std::vector<size_t> columns_;
  std::optional<Trees> trees_;
};

}  // namespace

std::unique_ptr<CostModel> make_tree_model(std::uint64_t seed) { return std::make_unique<TreeModel>(seed); }

}  // namespace lw
