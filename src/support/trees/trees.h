#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lw::trees {

/// Rows of features, one after the other. NaN stands for a missing value.
struct FeatureRows {
  std::size_t width = 0;
  std::vector<float> values;

  [[nodiscard]] std::size_t count() const { return width == 0 ? 0 : values.size() / width; }
};

struct TreeOptions {
  int rounds = 50;
  int depth = 6;
  double learning_rate = 0.3;
  /// The least sum of hessians in a leaf.
  double least_leaf_weight = 1;
  double l2_penalty = 1;
  /// The least fall in the loss that a split must bring.
  double least_gain = 0;
  /// What each tree sees, drawn at random.
  double row_share = 1;
  double feature_share = 1;
  int bins = 32;
  std::uint32_t seed = 0;
};

/// Gradient-boosted trees. They train and predict on the calling thread alone, since idle OpenMP threads spin
/// and would disturb the next measurement.
class Trees {
 public:
  /// Fills in the derivatives of the loss by each row's prediction. Predictions start at 0.
  using Loss = std::function<void(std::span<const float> predictions, std::span<float> gradients,
                                  std::span<float> hessians)>;

  Trees(const FeatureRows& rows, const Loss& loss, const TreeOptions& options);
  /// Minimises the squared error.
  Trees(const FeatureRows& rows, std::span<const float> targets, const TreeOptions& options);
  /// Throws Error unless `saved` comes from `save`, for rows of this width.
  Trees(std::string_view saved, std::size_t width);

  [[nodiscard]] std::vector<float> predict(const FeatureRows& rows) const;
  /// In XGBoost's JSON format, which its later versions read.
  [[nodiscard]] std::string save() const;

 private:
  std::size_t width_;
  std::unique_ptr<void, int (*)(void*)> booster_;
};

}  // namespace lw::trees
