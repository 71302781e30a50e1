#pragma once

#include <filesystem>
#include <memory>

#include "tuner/cost/statement_trees.h"

namespace lw::tuning {

/// What ships beside the library: the cost model, and the dataset that it was trained on.
std::filesystem::path shipped_data();

/// A name that ends in `.onnx` is a network's, and any other is that of trees. Empty means the shipped one.
std::unique_ptr<cost::Predictor> load_predictor(const std::filesystem::path& file);
void save_trees(const cost::StatementTrees& trees, const std::filesystem::path& file);

/// The model that a search uses, for `TuneOptions::cost_model`.
std::unique_ptr<cost::CostModel> open_cost_model(const std::filesystem::path& file, const Target& target,
                                                 std::uint64_t seed);

}  // namespace lw::tuning
