#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "interrupt.h"
#include "progress.h"
#include "report.h"
#include "text.h"
#include "verbs.h"

namespace lw::cli {
namespace {

namespace dataset = loopwright::dataset;

Json json_of(const dataset::TopScores& top) {
  return {{"top1", top.top1}, {"top5", top.top5}, {"over_default", top.over_default}};
}

Json json_of(const dataset::Scores& scores, bool has_errors) {
  Json json = json_of(scores.top);
  if (has_errors) {
    json.update({{"rmse", scores.rmse},
                 {"r2", scores.r2},
                 {"mape", scores.mape},
                 {"pairwise_accuracy", scores.pairwise_accuracy}});
  }
  json["networks"] = Json::object();
  for (const auto& [name, top] : scores.networks) json["networks"][name] = json_of(top);
  return json;
}

/// A column for the model and for each baseline, and a row for each network.
std::string table_of(const dataset::Evaluation& result) {
  std::vector<std::vector<std::string>> rows{{"top-1 and top-5"}, {"by task"}};
  for (const auto& [network, top] : result.model.networks) rows.push_back({printable(network)});
  const auto add_column = [&](const std::string& name, const dataset::Scores& scores) {
    auto row = rows.begin();
    const auto add = [&](const dataset::TopScores& top) {
      (++row)->push_back(fmt::format("{:.3f} {:.3f}", top.top1, top.top5));
    };
    row->push_back(name);
    add(scores.top);
    for (const auto& [network, top] : scores.networks) add(top);
  };
  add_column("model", result.model);
  for (const auto& [name, scores] : result.baselines) add_column(name, scores);
  return table(rows);
}

std::vector<std::string> warning_of(std::int64_t outdated) {
  if (outdated == 0) return {};
  return {fmt::format("{} programs are left out, since this version refuses their schedules", outdated)};
}

}  // namespace

Report dataset_add(const Arguments& arguments) {
  const std::int64_t added = dataset::add_tasks(arguments.dataset.folder, arguments.files.front(),
                                                arguments.dataset.dims, arguments.dataset.ranges);
  return {.json = json_object({{"added", added}}), .text = fmt::format("Added {} tasks\n", added)};
}

Report dataset_collect(const Arguments& arguments) {
  catch_interrupts();
  ProgressLine line;
  const auto describe = [](const dataset::Collected& now) {
    return fmt::format("{} of {} tasks, with {} new programs in {:.0f} s", now.tasks, now.wanted_tasks,
                       now.programs, now.seconds);
  };
  dataset::CollectOptions options = arguments.dataset.collecting;
  options.progress = [&](const dataset::Collected& now) {
    line.update(now.seconds, false, "collecting: " + describe(now));
    const std::optional<double>& limit = arguments.dataset.seconds;
    return !stop_requested() && !(limit && now.seconds >= *limit);
  };
  const dataset::Collected result = dataset::collect(arguments.dataset.folder, options);
  return {.json = json_object({{"tasks", result.tasks},
                               {"wanted_tasks", result.wanted_tasks},
                               {"programs", result.programs},
                               {"seconds", result.seconds},
                               {"warnings", result.warnings}}),
          .text = "Measured " + describe(result) + "\n",
          .warnings = result.warnings};
}

Report dataset_train(const Arguments& arguments) {
  const DatasetArguments& given = arguments.dataset;
  const auto [tasks, programs, outdated] = dataset::train(given.folder, given.model, given.training);
  return {.json = json_object({{"tasks", tasks}, {"programs", programs}}),
          .text = fmt::format("Trained {} on {} programs of {} tasks\n", printable(given.model.string()),
                              programs, tasks),
          .warnings = warning_of(outdated)};
}

Report dataset_eval(const Arguments& arguments) {
  const DatasetArguments& given = arguments.dataset;
  const dataset::Evaluation result = dataset::evaluate(given.folder, given.model, given.on_validation);
  const dataset::Scores& model = result.model;
  Json json{{"hardware", result.hardware}, {"tasks", result.tasks}, {"programs", result.programs}};
  json.update(json_of(model, true));
  for (const auto& [name, scores] : result.baselines)
    json["baselines"][name] = json_of(scores, name != "ceiling");
  std::string text = table_of(result) +
                     fmt::format("\n{} programs of {} tasks on {}: pairs in order {:.3f}\n", result.programs,
                                 result.tasks, printable(result.hardware), model.pairwise_accuracy) +
                     fmt::format(
                         "As shares of the best speed, which only a squared error teaches: RMSE {:.3f}, R2 "
                         "{:.3f}, MAPE {:.1f}%\n",
                         model.rmse, model.r2, model.mape);
  if (!given.on_validation) {
    json["noise"] = {{"first_timing", result.first_timing_noise}, {"retiming", result.retiming_noise}};
    text += fmt::format("Noise: a first timing is off by {:.1f}%, and two later ones differ by {:.1f}%\n",
                        100 * result.first_timing_noise, 100 * result.retiming_noise);
  }
  return {.json = json_object(json), .text = text, .warnings = warning_of(result.outdated_programs)};
}

}  // namespace lw::cli
