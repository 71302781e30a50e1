#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "loopwright/autotune/problem.h"
#include "tools/autotune/problem/field.h"
#include "tools/autotune/problem/t4.h"

namespace loopwright::autotune {
namespace {

/// JSON's writers do not keep 1, 1.0, true and "1" apart.
std::optional<std::int64_t> position_in(const Range& range, const Field& field) {
  const Value value = field.value();
  std::vector<Value> spellings{value, value.text()};
  const bool is_text = std::holds_alternative<std::string>(value.variant());
  if (!is_text || !std::holds_alternative<std::string>(range[0].variant())) {
    const double real = is_text ? field.number() : value.number();
    spellings.emplace_back(real);
    if (real == std::floor(real) && std::abs(real) <= 0x1p53)
      spellings.emplace_back(static_cast<std::int64_t>(real));
    if (real == 0 || real == 1) spellings.emplace_back(real == 1);
  }
  for (const Value& spelling : spellings) {
    if (const std::optional<std::int64_t> position = range.position_of(spelling)) return position;
  }
  return std::nullopt;
}

/// Finds the points of a file's configurations. A parameter with one value may be left out on either side.
class PointFinder {
 public:
  explicit PointFinder(Space space) : space_(std::move(space)) {}

  std::optional<Point> find(const Field& configuration) {
    const std::vector<std::string> keys = configuration.keys();
    Point point;
    for (const auto& [name, range] : space_.parameters()) {
      const bool is_given = std::ranges::count(keys, name) > 0;
      if (!is_given && range.size() > 1) {
        configuration.fail("there is no parameter {}: these are the results of another problem", name);
      }
      point.push_back(is_given ? position_in(range, configuration[name]).value_or(-1) : 0);
    }
    if (std::ranges::count(point, -1) > 0 || !space_.contains(point)) return std::nullopt;
    for (const std::string& key : keys) {
      if (std::ranges::count(space_.parameters(), key, &Parameter::name) > 0) continue;
      const Value value = configuration[key].value();
      if (strangers_.try_emplace(key, value).first->second != value) {
        configuration.fail("the problem has no parameter {}: these are the results of another problem", key);
      }
    }
    return point;
  }

 private:
  Space space_;
  std::map<std::string, Value> strangers_;
};

Field measurement_of(const Field& result, const std::string& name) {
  for (const Field& measurement : result["measurements"].items()) {
    if (measurement["name"].text() == name) return measurement;
  }
  result.fail("there is no measurement named '{:.60}'", name);
}

/// Those that the result lists, or else its first measurement.
std::vector<Objective> objectives_of(const Field& result, const Field& time_unit) {
  std::vector<Field> names = result["objectives"].items();
  const std::vector<Field> measurements = result["measurements"].items();
  if (measurements.empty()) result.fail("a correct result needs measurements to be replayed");
  if (names.empty()) names.push_back(measurements.front()["name"]);
  std::vector<Objective> objectives;
  for (const Field& name : names) {
    const Field given = measurement_of(result, name.text())["unit"];
    std::string unit = given ? given.text() : "";
    if (unit.empty() && folded(name.text()) == "time" && time_unit) unit = time_unit.text();
    objectives.push_back({name.text(), unit == "miliseconds" ? "milliseconds" : unit});
  }
  return objectives;
}

std::optional<Outcome> recorded_failure(const Field& result) {
  const std::string_view name =
      result["invalidity"].choice({"correct", "compile", "runtime", "timeout", "correctness", "constraints"});
  if (name == "correct") return std::nullopt;
  const auto* known = std::ranges::find(kInvalidities, name, &Invalidity::name);
  return Outcome(known == kInvalidities.end() ? Failure::Run : known->failure,
                 result["message"] ? result["message"].text() : fmt::format("recorded as invalid: {}", name));
}

Outcome recorded_cost(const Field& result, const std::vector<Objective>& objectives) {
  Cost cost;
  for (const Objective& objective : objectives) {
    const std::vector<Field> samples = measurement_of(result, objective.name)["value"].items();
    if (samples.empty()) return {Failure::Run, "recorded without a value"};
    double sum = 0;
    for (const Field& sample : samples) {
      if (!sample.is_number() && sample.text().ends_with("Config")) return {Failure::Run, sample.text()};
      sum += sample.number();
    }
    cost.push_back(sum / static_cast<double>(samples.size()));
  }
  return cost;
}

using Outcomes = std::map<Point, Outcome>;

/// A constraint on each run of first parameters keeps the work in step with the file, whatever the space's
/// size.
Space covered_part(const Space& space, const std::shared_ptr<const Outcomes>& outcomes) {
  if (space.size() == Count(outcomes->size())) return space;
  const auto begins_a_result = [space, outcomes](std::span<const Value> values) {
    Point start;
    for (const Value& value : values) {
      start.push_back(space.parameters()[start.size()].values.position_of(value).value_or(-1));
    }
    const auto next = outcomes->lower_bound(start);
    return next != outcomes->end() && std::equal(start.begin(), start.end(), next->first.begin());
  };
  std::vector<Parameter> parameters;
  std::vector<std::string> names;
  std::vector<Constraint> constraints;
  for (const auto& [name, range] : space.parameters()) {
    std::set<std::int64_t> positions;
    for (const auto& [point, outcome] : *outcomes) positions.insert(point[names.size()]);
    std::vector<Value> values;
    values.reserve(positions.size());
    for (const std::int64_t position : positions) values.push_back(range[position]);
    parameters.push_back({name, Range::set(values)});
    names.push_back(name);
    constraints.emplace_back("the file has a result", names, begins_a_result);
  }
  return Space(std::move(parameters), std::move(constraints));
}

}  // namespace

Replay replay(const std::filesystem::path& results, const Space& space) {
  const Field root = Field::read(results, kMostResultsMebibytes);
  if (!root.is_object() || !root["results"].is_list()) {
    lw::fail("{} is not a T4 file: it has no list of results", results.string());
  }
  const Field version = root["schema_version"];
  if (version && !version.value().text().starts_with('1')) version.fail("only version 1 of T4 is supported");

  const auto outcomes = std::make_shared<Outcomes>();
  std::vector<Objective> objectives;
  PointFinder points(space);
  for (const Field& result : root["results"].items()) {
    const std::optional<Point> point = points.find(result["configuration"]);
    if (!point) continue;
    const std::optional<Outcome> failure = recorded_failure(result);
    if (!failure && objectives.empty()) objectives = objectives_of(result, root["metadata"]["timeunit"]);
    const Outcome outcome = failure ? *failure : recorded_cost(result, objectives);
    Outcome& kept = outcomes->try_emplace(*point, outcome).first->second;
    if (!kept.valid()) kept = outcome;
  }
  if (outcomes->empty()) lw::fail("{} has no result for any configuration of this problem", results.string());

  const auto look_up = [outcomes, results, space](const Configuration& configuration) {
    const std::optional<Point> point = space.find(configuration.values());
    const auto found = point ? outcomes->find(*point) : outcomes->end();
    if (found != outcomes->end()) return found->second;
    lw::fail("{} has no result for {}: it covers only {} of the problem's {} configurations",
             results.string(), configuration.text(), outcomes->size(), space.size().text());
  };
  return {{look_up, objectives}, covered_part(space, outcomes)};
}

}  // namespace loopwright::autotune
