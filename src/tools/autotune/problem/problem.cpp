#include "loopwright/autotune/problem.h"

#include <fmt/format.h>

#include <array>

#include "loopwright/autotune/technique.h"
#include "tools/autotune/problem/configuration_space.h"
#include "tools/autotune/problem/kernel_specification.h"

namespace loopwright::autotune {
namespace {

constexpr std::size_t kMostMebibytes = 16;

/// What other tuners call our techniques, folded.
constexpr std::array<std::array<std::string_view, 2>, 14> kOtherNames{{
    {"default", "model-guided"},
    {"bruteforce", "exhaustive"},
    {"deterministic", "exhaustive"},
    {"full", "exhaustive"},
    {"grid", "exhaustive"},
    {"randomsample", "random"},
    {"randomsampling", "random"},
    {"annealing", "simulated-annealing"},
    {"sa", "simulated-annealing"},
    {"diffevo", "differential-evolution"},
    {"de", "differential-evolution"},
    {"pattern", "pattern-search"},
    {"hookejeeves", "pattern-search"},
    {"bandit", "auc-bandit"},
}};

AbortCondition read_budget(const Field& budget) {
  const std::string_view type =
      budget["Type"].choice({"TuningDuration", "ConfigurationCount", "ConfigurationFraction"});
  const Field amount = budget["BudgetValue"];
  if (type == "ConfigurationCount") return until::evaluations(amount.integer(1, std::int64_t{1} << 62));
  if (amount.number() <= 0) amount.fail("a budget must be above 0");
  if (type == "TuningDuration") return until::duration(Seconds(amount.number()));
  if (amount.number() > 1) amount.fail("a fraction is at most 1");
  return until::fraction(amount.number());
}

}  // namespace

struct Problem::Contents {
  std::filesystem::path folder;
  Field root;
  Space space;
};

Problem::Problem(const std::filesystem::path& file) {
  const Field root = Field::read(file, kMostMebibytes);
  if (!root.is_object() || !root["ConfigurationSpace"]) {
    const bool holds_results = root.is_object() && root["results"];
    lw::fail("{} is not a T1 problem: it has {}", file.string(),
             holds_results ? "T4 results instead" : "no ConfigurationSpace");
  }
  contents_ =
      std::make_shared<Contents>(Contents{file.parent_path(), root, read_space(root["ConfigurationSpace"])});
}

const Space& Problem::space() const { return contents_->space; }

std::optional<std::string> Problem::technique() const {
  const Field search = contents_->root["Search"];
  const Field name = search.is_object() ? search["Name"] : search;
  if (!name) return std::nullopt;
  const std::string written = name.text();
  return name.located([&] { return standard_technique_name(written); });
}

AbortCondition Problem::budget() const {
  AbortCondition any;
  for (const Field& budget : contents_->root["Budget"].items()) {
    any = any || read_budget(budget);
  }
  return any;
}

std::filesystem::path Problem::output_file() const {
  const Field general = contents_->root["General"];
  if (!general["OutputFile"] || general["OutputFile"].text().empty()) return {};
  if (general["OutputFormat"]) std::ignore = general["OutputFormat"].choice({"JSON"});
  std::filesystem::path file = general["OutputFile"].text();
  return file.has_extension() ? file : file.concat(".json");
}

DeviceKernel Problem::kernel() const {
  if (!contents_->root["KernelSpecification"]) contents_->root.fail("there is no KernelSpecification to run");
  return read_kernel(contents_->root["KernelSpecification"], space(), contents_->folder);
}

NamedCost Problem::timed(CostFunction nanoseconds) const {
  const Field field = contents_->root["General"]["TimeUnit"];
  const std::string unit = folded(
      field ? field.choice({"Nanoseconds", "Microseconds", "Milliseconds", "Seconds"}) : "Milliseconds");
  const double length = unit == "seconds"        ? 1e9
                        : unit == "milliseconds" ? 1e6
                        : unit == "microseconds" ? 1e3
                                                 : 1;
  const auto scaled = [length, measure = std::move(nanoseconds)](const Configuration& configuration) {
    Outcome outcome = measure(configuration);
    if (!outcome.cost.empty()) outcome.cost.front() /= length;
    return outcome;
  };
  return {scaled, {{"time", unit}}};
}

std::string standard_technique_name(const std::string& written) {
  const std::string word = folded(written);
  const auto means = [&](const std::string& name) {
    return word == name || word == name + "search" || word == name + "searcher";
  };
  const std::vector<std::string> names = technique_names();
  for (const std::string& name : names) {
    if (means(folded(name))) return name;
  }
  for (const auto& [theirs, ours] : kOtherNames) {
    if (means(std::string(theirs))) return std::string(ours);
  }
  lw::fail("there is no technique '{:.60}'; there are {}", written, fmt::join(names, ", "));
}

}  // namespace loopwright::autotune
