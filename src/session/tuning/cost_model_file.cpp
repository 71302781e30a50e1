#include "session/cost_model_file.h"

#include <nlohmann/json.hpp>

#include "autotune/problem/field.h"
#include "autotune/problem/files.h"
#include "base/extension.h"
#include "base/worker_program.h"
#include "session/neural_predictor.h"

namespace lw {
namespace {

namespace fs = std::filesystem;
using loopwright::autotune::Field;

constexpr std::string_view kTreesFormat = "loopwright-trees";
constexpr int kTreesVersion = 1;
constexpr size_t kMostMebibytes = 256;

std::unique_ptr<Predictor> load_trees(const fs::path& file) {
  const Field root = Field::read(file, kMostMebibytes);
  if (!root["format"] || root["format"].text() != kTreesFormat) fail("{} is not a cost model", file.string());
  if (root["version"].number() > kTreesVersion)
    fail("{} is a cost model of a newer version of Loopwright", file.string());
  std::vector<size_t> columns;
  for (const Field& name : root["columns"].items()) {
    const std::string text = name.text();
    columns.push_back(name.located([&] { return column_named(text); }));
  }
  const std::string saved = root["xgboost"].text();
  return root.located([&] {
    return std::make_unique<StatementTrees>(columns, loopwright::autotune::Trees(saved, columns.size()));
  });
}

}  // namespace

fs::path shipped_data() { return library_folder() / "loopwright-data"; }

std::unique_ptr<Predictor> load_predictor(const fs::path& file) {
  if (file.empty()) {
    // Whichever kind has scored best.
    const fs::path trees = shipped_data() / "cost-model.json";
    return load_predictor(fs::exists(trees) ? trees : shipped_data() / "cost-model.onnx");
  }
  return has_extension(file, ".onnx") ? load_neural_predictor(file) : load_trees(file);
}

void save_trees(const StatementTrees& trees, const fs::path& file) {
  std::vector<std::string> columns;
  columns.reserve(trees.columns().size());
  for (const size_t column : trees.columns()) columns.push_back(feature_names()[column]);
  const nlohmann::ordered_json root{{"format", kTreesFormat},
                                    {"version", kTreesVersion},
                                    {"columns", columns},
                                    {"xgboost", trees.trees().save()}};
  loopwright::autotune::replace_file(file, root.dump() + "\n");
}

std::unique_ptr<CostModel> open_cost_model(const fs::path& file, const Target& target, std::uint64_t seed) {
  // The shipped model has seen only CPUs.
  if (file.empty() && target.gpu) return make_adapting_model(make_analytic_predictor(), seed);
  return file == "none" ? make_tree_model(seed) : make_adapting_model(load_predictor(file), seed);
}

}  // namespace lw
