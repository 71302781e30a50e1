#include <fmt/chrono.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "loopwright/autotune/problem.h"
#include "support/base/files.h"
#include "tools/autotune/problem/field.h"
#include "tools/autotune/problem/t4.h"

namespace loopwright::autotune {
namespace {

using OrderedJson = nlohmann::ordered_json;

bool has_contents(const std::filesystem::path& file) {
  return std::filesystem::exists(file) && !std::filesystem::is_empty(file);
}

bool holds_results(const std::filesystem::path& file) {
  try {
    const Field root = Field::read(file, kMostResultsMebibytes);
    return root["schema_version"] && root["results"].is_list();
  } catch (const Error&) {
    return false;
  }
}

std::string timestamp_text(std::chrono::system_clock::time_point time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%F %T}.{:06}+00:00", fmt::gmtime(std::chrono::system_clock::to_time_t(second)),
                     std::chrono::duration_cast<std::chrono::microseconds>(time - second).count());
}

OrderedJson result_of(const Evaluation& evaluation, const std::vector<Objective>& objectives,
                      std::size_t count) {
  OrderedJson configuration = OrderedJson::object();
  const std::vector<Value> values = evaluation.configuration.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& name = evaluation.configuration.parameters()[i].name;
    std::visit([&](const auto& value) { configuration[name] = value; }, values[i].variant());
  }

  const Outcome& outcome = evaluation.outcome;
  const auto* invalidity = std::ranges::find(kInvalidities, outcome.failure, &Invalidity::failure);
  OrderedJson names = OrderedJson::array();
  OrderedJson measurements = OrderedJson::array();
  for (std::size_t i = 0; i < (outcome.valid() ? outcome.cost.size() : count); ++i) {
    const Objective objective =
        i < objectives.size() ? objectives[i] : Objective{fmt::format("cost{}", i + 1)};
    const OrderedJson value =
        outcome.valid() ? OrderedJson(outcome.cost[i]) : OrderedJson(invalidity->placeholder);
    names.push_back(objective.name);
    measurements.push_back({{"name", objective.name}, {"value", value}, {"unit", objective.unit}});
  }

  OrderedJson times = OrderedJson::object();
  if (outcome.valid() && names.front() == "time") times["runtimes"] = {outcome.cost.front()};

  OrderedJson result{{"timestamp", timestamp_text(evaluation.timestamp)},
                     {"configuration", std::move(configuration)},
                     {"times", std::move(times)},
                     {"invalidity", outcome.valid() ? "correct" : invalidity->name},
                     {"correctness", outcome.valid() ? 1 : 0},
                     {"measurements", std::move(measurements)},
                     {"objectives", std::move(names)}};
  if (!outcome.message.empty()) result["message"] = outcome.message;
  return result;
}

/// A compiler's message need not be UTF-8.
std::string one_line(const OrderedJson& json) {
  return json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace

ResultsFile::ResultsFile(std::filesystem::path file) : file_(std::move(file)) {
  lw::check_replaceable(file_);
  if (has_contents(file_) && !holds_results(file_)) {
    lw::fail("{} holds something other than T4 results, so it is not replaced; choose another name",
             file_.string());
  }
}

bool ResultsFile::write(const History& history, const std::vector<Objective>& objectives) const {
  if (history.valid_evaluations == 0 && has_contents(file_)) return false;
  OrderedJson metadata = OrderedJson::object();
  if (!objectives.empty() && objectives[0].name == "time") metadata["timeunit"] = objectives[0].unit;
  std::string text = R"({"schema_version": "1.0.0", "metadata": )" + one_line(metadata) + R"(, "results": [)";
  const std::size_t count =
      history.best() != nullptr ? history.best()->outcome.cost.size() : objectives.size();
  for (const Evaluation& evaluation : history.evaluations) {
    text += text.ends_with('[') ? "\n" : ",\n";
    text += one_line(result_of(evaluation, objectives, count));
  }
  lw::replace_file(file_, text + "\n]}\n");
  return true;
}

}  // namespace loopwright::autotune
