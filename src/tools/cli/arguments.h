#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "listings.h"
#include "loopwright/dataset.h"
#include "loopwright/library.h"
#include "loopwright/saturation.h"
#include "loopwright/tune.h"

namespace lw::cli {

/// The command line is wrong, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Report;

/// An empty path or command is one that was not given.
struct AutotuneArguments {
  bool count = false;
  std::filesystem::path replay;
  std::string compile;
  std::string run;
  std::filesystem::path cost_file;
  std::optional<double> timeout;

  std::optional<std::int64_t> evaluations;
  std::optional<double> seconds;
  std::optional<std::string> technique;
  std::uint64_t seed = 0;
  std::filesystem::path output;
  std::filesystem::path log;
};

struct RewriteArguments {
  loopwright::SearchLimits limits;
  bool guides = true;
  bool prints_term = false;
};

/// An empty path means what ships with Loopwright.
struct DatasetArguments {
  std::filesystem::path folder;
  std::map<std::string, std::vector<std::int64_t>> dims;
  std::map<std::string, loopwright::SizeRange> ranges;
  loopwright::dataset::CollectOptions collecting;
  std::optional<double> seconds;
  loopwright::dataset::TrainOptions training;
  /// The cost model to write, or to score.
  std::filesystem::path model;
  bool on_validation = false;
};

struct Arguments {
  Report (*verb)(const Arguments&) = nullptr;
  bool json = false;
  loopwright::Options options;
  /// The positional arguments: models, a problem, or for `db` other files of records.
  std::vector<std::filesystem::path> files;

  loopwright::TuneOptions tuning;
  AutotuneArguments autotuning;
  RewriteArguments rewriting;
  DatasetArguments dataset;
  /// Each is NAME=FILE. Either side may hold '=', so only the model's input names can split it.
  std::vector<std::string> inputs;
  std::filesystem::path samples;
  std::filesystem::path output_dir = ".";
  std::filesystem::path report_file = "report.html";
  std::filesystem::path library_file;
  loopwright::LibraryOptions library;
  double bench_seconds = 2;
  std::vector<ListingName> listings;
  std::optional<std::string> task;
  /// Where the listing of loops is taken; at most one is set.
  std::optional<std::int64_t> after_step;
  std::optional<std::string> after_pass;
};

/// Returns nothing if it has printed the help or the version instead.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

}  // namespace lw::cli
