#include <algorithm>

#include "tuner/cost/statement_trees.h"

namespace lw::cost {
namespace {

class TreeModel final : public CostModel {
 public:
  explicit TreeModel(std::uint64_t seed)
      : options_{.rounds = 40,
                 .depth = 5,
                 .learning_rate = 0.25,
                 .feature_share = 0.3,
                 .seed = static_cast<std::uint32_t>(seed)} {}

  void train(std::span<const Sample> samples) override {
    const std::vector<float> shares = relative_throughputs(samples);
    std::vector<StatementTrees::Example> examples(samples.size());
    for (size_t i = 0; i < samples.size(); ++i)
      examples[i] = {&samples[i].features, shares[i], weight_of(shares[i])};
    const bool any_ran = std::ranges::any_of(shares, [](float share) { return share > 0; });
    trees_ = any_ran ? StatementTrees::fit(examples, options_) : nullptr;
  }

  [[nodiscard]] bool is_informed() const override { return trees_ != nullptr; }

  [[nodiscard]] std::vector<float> predict(std::span<const Features> programs) const override {
    return trees_ ? trees_->predict(programs) : std::vector<float>(programs.size());
  }

 private:
  trees::TreeOptions options_;
  std::unique_ptr<StatementTrees> trees_;
};

}  // namespace

std::unique_ptr<CostModel> make_tree_model(std::uint64_t seed) { return std::make_unique<TreeModel>(seed); }

}  // namespace lw::cost
