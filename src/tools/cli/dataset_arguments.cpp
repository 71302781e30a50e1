#include <limits>

#include "option.h"
#include "values.h"
#include "verbs.h"

namespace lw::cli {
namespace {

int parse_count(Text text) {
  return static_cast<int>(parse_integer(text, 1, std::numeric_limits<int>::max()));
}

double parse_positive(Text text) {
  double number = 0;
  if (!CLI::detail::lexical_cast(text, number) || !(number > 0))
    throw UsageError("expected a number above 0, not '" + text + "'");
  return number;
}

void add_listing(CLI::App& verb, Arguments& arguments) {
  option(verb, "MODEL", "", "An .onnx, a .lw or a .rise file", [&arguments](Text file) {
    arguments.files.emplace_back(file);
  })->required();
  option(verb, "--dim", "NAME=N,N...", "A named dimension's sizes, or a range such as 32..2048; repeatable",
         [&arguments](Text text) {
           const auto [name, sizes] = parse_assignment(text);
           if (name.find('=') != std::string::npos) throw UsageError("repeat it for each name");
           if (sizes.find("..") != std::string_view::npos) {
             arguments.dataset.ranges[std::string(name)] = parse_range(sizes);
             return;
           }
           for (const std::string& size : CLI::detail::split(std::string(sizes), ','))
             arguments.dataset.dims[name].push_back(parse_integer(size, 1));
         })
      ->take_all();
}

void add_collecting(CLI::App& verb, DatasetArguments& dataset) {
  loopwright::dataset::CollectOptions& options = dataset.collecting;
  option(verb, "--tasks", "N", "To train and validate on (default: 640)",
         [&options](Text text) { options.tasks = parse_integer(text, 0); });
  option(verb, "--programs", "N", "For each of those (default: 56)",
         [&options](Text text) { options.programs = parse_integer(text, 1); });
  option(verb, "--held-out-programs", "N", "For each held-out task (default: 300)",
         [&options](Text text) { options.held_out_programs = parse_integer(text, 0); });
  option(verb, "--max-gflop", "X", "Leave out longer tasks, unless they are held out (default: 1)",
         [&options](Text text) { options.max_gflop = parse_positive(text); });
  option(verb, "--shard", "I/N", "Do the I-th of N parts, from 1", [&options](Text text) {
    const size_t slash = text.find('/');
    if (slash == std::string::npos) throw UsageError("expected the form 2/8, not '" + text + "'");
    options.shards = parse_count(text.substr(slash + 1));
    options.shard = static_cast<int>(parse_integer(text.substr(0, slash), 1, options.shards));
  });
  option(verb, "--time", "DURATION", "Stop after this long; the next run resumes",
         [&dataset](Text text) { dataset.seconds = parse_duration(text); });
  option(verb, "--threads", "N", "Threads to run on (default: one for each physical core)",
         [&options](Text text) { options.threads = parse_count(text); });
  option(verb, "--target", "T", "The instruction set (default: host)", into(options.target));
  option(verb, "--seed", "S", "Of the samples (default: 0)",
         [&options](Text text) { options.seed = static_cast<std::uint64_t>(parse_integer(text, 0)); });
}

void add_training(CLI::App& verb, DatasetArguments& dataset) {
  loopwright::dataset::TrainOptions& options = dataset.training;
  option(verb, "-o,--output", "FILE", "The model to write: an .onnx file, or a .json one for xgboost",
         into(dataset.model))
      ->required();
  option(verb, "--model", "NAME", "mlp-rank (default), mlp-mse, mlp-both, mlp-time, lstm or xgboost",
         into(options.model));
  option(verb, "--epochs", "N", "Passes over the data, or trees (default: 50, or 300 trees)",
         [&options](Text text) { options.epochs = parse_count(text); });
  option(verb, "--share", "X", "Learn from this share of the training tasks (default: 1)",
         [&options](Text text) {
           options.share = parse_positive(text);
           if (options.share > 1) throw UsageError("expected at most 1, not '" + text + "'");
         });
  option(verb, "--seed", "S", "The random seed (default: 0)", [&options](Text text) {
    options.seed =
        static_cast<std::uint32_t>(parse_integer(text, 0, std::numeric_limits<std::int32_t>::max()));
  });
}

}  // namespace

void add_dataset_verbs(CLI::App& app, Arguments& arguments) {
  CLI::App& parent =
      *app.add_subcommand("dataset", "Measure programs, and train and score cost models on them");
  parent.require_subcommand(1)->footer("");
  DatasetArguments& dataset = arguments.dataset;
  const auto verb = [&](Text name, Text help, decltype(Arguments::verb) job, bool writes) -> CLI::App& {
    CLI::App& added =
        *parent.add_subcommand(name, help)->callback([&arguments, job] { arguments.verb = job; });
    added.add_flag_callback("--json", [&arguments] { arguments.json = true; }, "Print one JSON object");
    option(added, "FOLDER", "", writes ? "The dataset" : "The dataset (default: the shipped one)",
           into(dataset.folder))
        ->required(writes);
    return added;
  };
  add_listing(verb("add", "List a model's tasks in a dataset", dataset_add, true), arguments);
  add_collecting(verb("collect", "Measure programs of its tasks, or of the shipped ones if it has none",
                      dataset_collect, true),
                 dataset);
  add_training(verb("train", "Train a cost model", dataset_train, false), dataset);
  CLI::App& eval = verb("eval", "Score a cost model on the held-out networks", dataset_eval, false);
  option(eval, "--cost-model", "FILE", "From `dataset train` (default: the shipped one)",
         into(dataset.model));
  eval.add_flag_callback(
      "--validation", [&dataset] { dataset.on_validation = true; },
      "Score it on the validation tasks instead");
}

}  // namespace lw::cli
