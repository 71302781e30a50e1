#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "loopwright/dataset.h"
#include "session/tuning/cost_model_file.h"
#include "support/base/descriptor.h"
#include "support/base/extension.h"
#include "support/base/files.h"
#include "support/base/first_line.h"
#include "support/base/helper_thread.h"
#include "support/base/spawn.h"
#include "tools/dataset/examples.h"
#include "tools/dataset/files.h"

namespace lw::dataset {
namespace {

namespace fs = std::filesystem;
using loopwright::dataset::TrainOptions;

constexpr std::array<std::string_view, 6> kModels{"mlp-rank", "mlp-mse", "mlp-both",
                                                  "mlp-time", "lstm",    "xgboost"};
constexpr int kTenSetTrees = 300;
constexpr int kTenSetEpochs = 50;

void check(const TrainOptions& options, const fs::path& file) {
  if (std::ranges::count(kModels, options.model) == 0)
    fail("there is no model '{}'; the models are {}", options.model, fmt::join(kModels, ", "));
  if (options.model == "xgboost" && has_extension(file, ".onnx"))
    fail("cannot write xgboost to {}: only a network's file ends in .onnx", file.string());
  if (options.model != "xgboost" && !has_extension(file, ".onnx"))
    fail("cannot write {} to {}: a network's file ends in .onnx; for trees, choose the model xgboost",
         options.model, file.string());
  if (!(options.share > 0 && options.share <= 1))
    fail("the share of the tasks must be above 0 and at most 1");
  if (options.epochs < 0) fail("cannot train for {} epochs", options.epochs);
  check_replaceable(file);
  if (std::error_code absent; !fs::exists(file, absent) || fs::is_empty(file, absent)) return;
  try {
    tuning::load_predictor(file);
  } catch (const Error& error) {
    fail("will replace only a cost model: {}", first_line(error.what()));
  }
}

void train_trees(std::span<const Examples> all, const fs::path& file, const TrainOptions& options) {
  std::vector<cost::StatementTrees::Example> examples;
  for (const Examples& task : all) {
    for (size_t i = 0; i < task.features.size(); ++i)
      examples.push_back({&task.features[i], task.shares[i], 1});
  }
  const std::unique_ptr<cost::StatementTrees> trees =
      cost::StatementTrees::fit(examples, {.rounds = options.epochs > 0 ? options.epochs : kTenSetTrees,
                                           .depth = 6,
                                           .learning_rate = 0.2,
                                           .least_leaf_weight = 2,
                                           .least_gain = 0.003,
                                           .bins = 256,
                                           .seed = options.seed});
  if (!trees) fail("the dataset has too few programs to train on");
  tuning::save_trees(*trees, file);
}

/// A line of JSON, and then the rows of all programs as floats.
void write_request(const fs::path& place, std::span<const Examples> all, const TrainOptions& options) {
  std::vector<const cost::Features*> programs;
  nlohmann::json request{{"model", options.model},
                         {"epochs", options.epochs > 0 ? options.epochs : kTenSetEpochs},
                         {"seed", options.seed}};
  for (const Examples& task : all) {
    request["shares"].push_back(task.shares);
    for (const cost::Features& program : task.features) {
      programs.push_back(&program);
      request["statements"].push_back(program.statements());
    }
  }
  std::vector<size_t> columns = cost::telling_columns(programs);
  if (columns.empty()) fail("the dataset has too few programs to train on");
  // mlp-time starts from this count, even where another column repeats it.
  if (const size_t cycles = cost::column_named("program.own_cycles");
      std::ranges::count(columns, cycles) == 0)
    columns.push_back(cycles);
  for (const size_t column : columns) request["columns"].push_back(cost::feature_names()[column]);
  std::vector<float> rows;
  for (const cost::Features* program : programs) program->append_columns(columns, rows);

  std::ofstream out(place, std::ios::binary);
  out << request.dump() << '\n';
  out.write(reinterpret_cast<const char*>(rows.data()),
            static_cast<std::streamsize>(rows.size() * sizeof(float)));
  if (!out.flush()) fail("out of memory: cannot hand over the features");
}

void train_network(std::span<const Examples> all, const fs::path& file, const TrainOptions& options) {
  const Descriptor request(memfd_create("features", MFD_CLOEXEC), "hand over the features");
  write_request(fmt::format("/proc/self/fd/{}", request.number()), all, options);
  const char* chosen = std::getenv("LOOPWRIGHT_PYTHON");
  const std::string python = chosen != nullptr ? chosen : "python3";
  pid_t child = 0;
  const int error =
      spawn({.command = {"/usr/bin/env", "--", python, "-m", "loopwright._training", fs::absolute(file)},
             .files = {{request.number(), STDIN_FILENO}},
             .group = getpgrp()},
            child);
  if (error != 0) fail("cannot start {}: {}", python, std::generic_category().message(error));
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) {
    fail(
        "training ended with {}; it needs loopwright[train] in {}, or in the Python that LOOPWRIGHT_PYTHON "
        "names",
        describe_ending(status), python);
  }
}

}  // namespace
}  // namespace lw::dataset

loopwright::dataset::Trained loopwright::dataset::train(const std::filesystem::path& folder,
                                                        const std::filesystem::path& file,
                                                        const TrainOptions& options) {
  using namespace lw::dataset;
  check(options, file);
  const Dataset dataset = read_dataset(folder);
  const std::vector<Examples> all =
      lw::with_enough_stack([&] { return examples_of(dataset, Split::Training, options.share); });
  if (all.empty()) lw::fail("the dataset has no measured task to train on");
  (options.model == "xgboost" ? train_trees : train_network)(all, file, options);
  Trained result{.tasks = std::ssize(all)};
  for (const Examples& task : all) {
    result.programs += std::ssize(task.programs);
    result.outdated_programs += task.outdated;
  }
  return result;
}
