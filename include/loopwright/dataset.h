#pragma once

// Measured programs, and the cost models that are trained on them. A dataset is a folder.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "loopwright/error.h"
#include "loopwright/export.h"
#include "loopwright/session.h"

namespace loopwright::dataset {

/// Adds the tasks of a model, for every combination of the sizes in `dims`, and returns how many were new.
/// A dimension in `ranges` stays open. The network goes by its file's name.
LOOPWRIGHT_API std::int64_t add_tasks(const std::filesystem::path& folder, const std::filesystem::path& model,
                                      const std::map<std::string, std::vector<std::int64_t>>& dims = {},
                                      const std::map<std::string, SizeRange>& ranges = {});

struct Collected {
  /// Of this shard and hardware: those that are measured by now, and all that are wanted.
  std::int64_t tasks = 0;
  std::int64_t wanted_tasks = 0;
  /// Measured by this call.
  std::int64_t programs = 0;
  double seconds = 0;
  /// A line for each task that cannot be measured.
  std::vector<std::string> warnings;
};

struct CollectOptions {
  std::string target = "host";
  /// 0 means one for each physical core that this process may use.
  int threads = 0;
  /// How many tasks to train and validate on, and the programs of each.
  std::int64_t tasks = 640;
  std::int64_t programs = 56;
  /// 0 leaves the held-out tasks unmeasured.
  std::int64_t held_out_programs = 300;
  /// Longer tasks are left out, unless they are held out.
  double max_gflop = 1;
  /// Which of so many equal parts of the work to do, from 1.
  int shard = 1;
  int shards = 1;
  std::uint64_t seed = 0;
  /// Called several times a second. Return false to stop; finished tasks are kept.
  std::function<bool(const Collected&)> progress;
};

/// Measures those of the folder's tasks that are wanted and not measured yet on this hardware. A folder
/// without tasks first gets those of the shipped dataset.
LOOPWRIGHT_API Collected collect(const std::filesystem::path& folder, const CollectOptions& options = {});

struct TrainOptions {
  /// "mlp-rank", "mlp-mse", "mlp-both", "mlp-time" or "lstm", which need PyTorch and give an .onnx file; or
  /// "xgboost".
  std::string model = "mlp-rank";
  /// Passes over the data, or trees; 0 for TenSet's 50 or 300.
  int epochs = 0;
  /// Of the training tasks, the share to learn from.
  double share = 1;
  std::uint32_t seed = 0;
};

struct Trained {
  std::int64_t tasks = 0;
  std::int64_t programs = 0;
  /// Those left out, because this version refuses their schedules.
  std::int64_t outdated_programs = 0;
};

/// Trains on the tasks that are neither held out nor kept for validation. An empty `folder` means the dataset
/// that ships with Loopwright.
LOOPWRIGHT_API Trained train(const std::filesystem::path& folder, const std::filesystem::path& file,
                             const TrainOptions& options = {});

struct TopScores {
  double top1 = 0;
  double top5 = 0;
  /// The speed of the first picks over that of the default schedules.
  double over_default = 0;
};

/// Of one way of ranking programs. The errors mean something only for a model that predicts throughputs.
struct Scores {
  /// Means over the tasks, each weighted by its number of programs.
  double rmse = 0;
  double r2 = 0;
  double mape = 0;
  double pairwise_accuracy = 0;
  TopScores top;
  /// Of whole networks, in which a task counts by its time. Only for the held-out tasks.
  std::map<std::string, TopScores> networks;
};

struct Evaluation {
  /// Of a dataset from several kinds of machine, only the one with most tasks is scored.
  std::string hardware;
  std::int64_t tasks = 0;
  std::int64_t programs = 0;
  std::int64_t outdated_programs = 0;
  Scores model;
  /// "analytic": a count of cycles; "random"; "ceiling": one measurement as the prediction of another.
  std::map<std::string, Scores> baselines;
  /// The median relative difference between two timings of one program: a first against later ones, and two
  /// later.
  double first_timing_noise = 0;
  double retiming_noise = 0;
};

/// Scores a model on the held-out tasks, or on those for validation. Empty paths mean the shipped ones.
LOOPWRIGHT_API Evaluation evaluate(const std::filesystem::path& folder = {},
                                   const std::filesystem::path& model = {}, bool on_validation = false);

}  // namespace loopwright::dataset
