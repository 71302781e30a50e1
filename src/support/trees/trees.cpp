#include "support/trees/trees.h"

#include <xgboost/c_api.h>

#include <limits>
#include <string>

#include "support/base/error.h"
#include "support/base/first_line.h"

namespace lw::trees {
namespace {

using Handle = std::unique_ptr<void, int (*)(void*)>;

void check(int status) {
  if (status != 0) lw::internal_error(fmt::format("XGBoost failed: {}", XGBGetLastError()));
}

Handle matrix_of(const FeatureRows& rows) {
  DMatrixHandle matrix = nullptr;
  check(XGDMatrixCreateFromMat_omp(rows.values.data(), rows.count(), rows.width,
                                   std::numeric_limits<float>::quiet_NaN(), &matrix, /*nthread=*/1));
  return {matrix, XGDMatrixFree};
}

Handle booster_for(DMatrixHandle matrix, const TreeOptions& options) {
  BoosterHandle booster = nullptr;
  check(XGBoosterCreate(&matrix, 1, &booster));
  Handle owner(booster, XGBoosterFree);
  const auto set = [&](const char* name, const auto& value) {
    check(XGBoosterSetParam(booster, name, fmt::format("{}", value).c_str()));
  };
  set("nthread", 1);
  set("tree_method", "hist");
  set("base_score", 0);
  set("max_depth", options.depth);
  set("eta", options.learning_rate);
  set("min_child_weight", options.least_leaf_weight);
  set("lambda", options.l2_penalty);
  set("gamma", options.least_gain);
  set("subsample", options.row_share);
  set("colsample_bytree", options.feature_share);
  set("max_bin", options.bins);
  set("seed", options.seed);
  return owner;
}

/// Valid until the thread's next prediction.
std::span<const float> predictions_of(BoosterHandle booster, DMatrixHandle matrix) {
  constexpr int kRawMargin = 1;
  bst_ulong count = 0;
  const float* predictions = nullptr;
  check(
      XGBoosterPredict(booster, matrix, kRawMargin, /*ntree_limit=*/0, /*training=*/0, &count, &predictions));
  return {predictions, count};
}

Trees::Loss squared_error(std::span<const float> targets) {
  return
      [targets](std::span<const float> predictions, std::span<float> gradients, std::span<float> hessians) {
        lw::invariant(targets.size() == predictions.size(), "each row has a target");
        for (std::size_t row = 0; row < targets.size(); ++row) {
          gradients[row] = predictions[row] - targets[row];
          hessians[row] = 1;
        }
      };
}

}  // namespace

Trees::Trees(const FeatureRows& rows, const Loss& loss, const TreeOptions& options)
    : width_(rows.width), booster_(nullptr, XGBoosterFree) {
  lw::invariant(rows.count() > 0, "trees have rows to learn from");
  const Handle matrix = matrix_of(rows);
  booster_ = booster_for(matrix.get(), options);
  std::vector<float> gradients(rows.count());
  std::vector<float> hessians(rows.count());
  for (int round = 0; round < options.rounds; ++round) {
    loss(predictions_of(booster_.get(), matrix.get()), gradients, hessians);
    check(
        XGBoosterBoostOneIter(booster_.get(), matrix.get(), gradients.data(), hessians.data(), rows.count()));
  }
}

Trees::Trees(const FeatureRows& rows, std::span<const float> targets, const TreeOptions& options)
    : Trees(rows, squared_error(targets), options) {}

Trees::Trees(std::string_view saved, std::size_t width) : width_(width), booster_(nullptr, XGBoosterFree) {
  BoosterHandle booster = nullptr;
  check(XGBoosterCreate(nullptr, 0, &booster));
  booster_.reset(booster);
  if (XGBoosterLoadModelFromBuffer(booster, saved.data(), saved.size()) != 0)
    lw::fail("XGBoost cannot read the trees: {}", lw::first_line(XGBGetLastError()));
  check(XGBoosterSetParam(booster, "nthread", "1"));
  bst_ulong columns = 0;
  check(XGBoosterGetNumFeature(booster, &columns));
  if (columns != width) lw::fail("the trees read {} columns, not {}", columns, width);
}

std::string Trees::save() const {
  bst_ulong size = 0;
  const char* text = nullptr;
  check(XGBoosterSaveModelToBuffer(booster_.get(), R"({"format": "json"})", &size, &text));
  return {text, size};
}

std::vector<float> Trees::predict(const FeatureRows& rows) const {
  if (rows.count() == 0) return {};
  lw::invariant(rows.width == width_, "rows are as wide as those that the trees learnt from");
  const Handle matrix = matrix_of(rows);
  const std::span<const float> predictions = predictions_of(booster_.get(), matrix.get());
  return {predictions.begin(), predictions.end()};
}

}  // namespace lw::trees
