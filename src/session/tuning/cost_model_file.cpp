#include "session/tuning/cost_model_file.h"

#include <nlohmann/json.hpp>

#include "session/tuning/neural_predictor.h"
#include "support/base/extension.h"
#include "support/base/files.h"
#include "support/base/worker_program.h"

namespace lw::tuning {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTreesFormat = "loopwright-trees";
constexpr int kTreesVersion = 1;
constexpr size_t kMostMebibytes = 256;

std::unique_ptr<cost::Predictor> load_trees(const fs::path& file) {
  const auto root =
      nlohmann::json::parse(read_file(file, kMostMebibytes), nullptr, /*allow_exceptions=*/false);
  if (!root.contains("format") || root.at("format") != kTreesFormat)
    fail("{} is not a cost model", file.string());
  try {
    if (root.at("version").get<int>() > kTreesVersion) fail("it is of a newer version of Loopwright");
    std::vector<size_t> columns;
    for (const auto& name : root.at("columns"))
      columns.push_back(cost::column_named(name.get<std::string>()));
    return std::make_unique<cost::StatementTrees>(
        columns, trees::Trees(root.at("xgboost").get<std::string>(), columns.size()));
  } catch (const std::exception& error) {
    fail("cannot read the cost model {}: {}", file.string(), error.what());
  }
}

}  // namespace

fs::path shipped_data() { return library_folder() / "loopwright-data"; }

std::unique_ptr<cost::Predictor> load_predictor(const fs::path& file) {
  if (file.empty()) {
    // Whichever kind has scored best.
    const fs::path trees = shipped_data() / "cost-model.json";
    return load_predictor(fs::exists(trees) ? trees : shipped_data() / "cost-model.onnx");
  }
  return has_extension(file, ".onnx") ? load_neural_predictor(file) : load_trees(file);
}

void save_trees(const cost::StatementTrees& trees, const fs::path& file) {
  std::vector<std::string> columns;
  columns.reserve(trees.columns().size());
  for (const size_t column : trees.columns()) columns.push_back(cost::feature_names()[column]);
  const nlohmann::ordered_json root{{"format", kTreesFormat},
                                    {"version", kTreesVersion},
                                    {"columns", columns},
                                    {"xgboost", trees.trees().save()}};
  replace_file(file, root.dump() + "\n");
}

std::unique_ptr<cost::CostModel> open_cost_model(const fs::path& file, const Target& target,
                                                 std::uint64_t seed) {
  // The shipped model has seen only CPUs.
  if (file.empty() && target.gpu) return cost::make_adapting_model(cost::make_analytic_predictor(), seed);
  return file == "none" ? cost::make_tree_model(seed) : cost::make_adapting_model(load_predictor(file), seed);
}

}  // namespace lw::tuning
