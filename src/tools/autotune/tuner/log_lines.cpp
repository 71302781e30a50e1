#include "tools/autotune/tuner/log_lines.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/base/error.h"

namespace loopwright::autotune {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr const char* kFormat = "loopwright-autotune-log";
constexpr int kVersion = 1;
constexpr std::int64_t kMostLoggedValues = 256;
constexpr std::array<std::string_view, 4> kFailureNames{"compile", "run", "timeout", "wrong-result"};

std::string line_of(const OrderedJson& object) {
  // A compiler's message may hold any bytes.
  return object.dump(-1, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

OrderedJson to_json(const Value& value) {
  const auto* real = std::get_if<double>(&value.variant());
  if (real != nullptr && !std::isfinite(*real)) return {{"real", value.text()}};
  return std::visit([](const auto& plain) { return OrderedJson(plain); }, value.variant());
}

OrderedJson to_json(const Configuration& configuration) {
  OrderedJson object = OrderedJson::object();
  const std::vector<Value> values = configuration.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    object[configuration.parameters()[i].name] = to_json(values[i]);
  }
  return object;
}

std::optional<std::int64_t> position_in(const Range& range, const OrderedJson& value) {
  if (value.is_boolean()) return range.position_of(value.get<bool>());
  if (value.is_string()) return range.position_of(value.get<std::string>());
  if (value.is_object()) {
    return range.position_of(std::strtod(value.at("real").get<std::string>().c_str(), nullptr));
  }
  // JSON tools write 2.0 as 2.
  const auto integer =
      value.is_number_integer() ? range.position_of(value.get<std::int64_t>()) : std::nullopt;
  return integer ? integer : range.position_of(value.get<double>());
}

std::optional<Point> point_in(const Space& space, const OrderedJson& configuration) {
  Point point;
  for (const Parameter& parameter : space.parameters()) {
    const auto position = position_in(parameter.values, configuration.at(parameter.name));
    if (!position) return {};
    point.push_back(*position);
  }
  if (!space.contains(point)) return {};
  return point;
}

Outcome outcome_in(const OrderedJson& object) {
  if (!object.contains("failure")) {
    Cost cost = object.at("cost").get<Cost>();
    if (cost.empty()) lw::fail("its cost is empty");
    return cost;
  }
  const auto name = object.at("failure").get<std::string>();
  const auto* found = std::ranges::find(kFailureNames, name);
  if (found == kFailureNames.end()) lw::fail("\"{}\" is not a kind of failure", name);
  return {static_cast<Failure>(found - kFailureNames.begin()), object.value("message", "")};
}

LogLine read_header(const OrderedJson& object, const Space& space) {
  if (const int version = object.at("version").get<int>(); version != kVersion) {
    lw::fail("it has version {}, and this Loopwright reads version {}", version, kVersion);
  }
  const OrderedJson& logged = object.at("parameters");
  for (const auto& entry : logged.items()) {
    if (std::ranges::count(space.parameters(), entry.key(), &Parameter::name) == 0) {
      lw::fail("it is of another space, which had a parameter {}", entry.key());
    }
  }
  LogLine header{.kind = LogLine::Kind::Header, .cost_meaning = object.value("cost_meaning", "")};
  for (const Parameter& parameter : space.parameters()) {
    if (!logged.contains(parameter.name)) {
      lw::fail("it is of another space, which had no parameter {}", parameter.name);
    }
    const OrderedJson& values = logged.at(parameter.name);
    const auto shared = [&](const OrderedJson& value) {
      return position_in(parameter.values, value).has_value();
    };
    if (values.is_array() && std::none_of(values.begin(), values.end(), shared)) {
      header.disjoint_parameter = parameter.name;
    }
  }
  return header;
}

LogLine read_evaluation(const OrderedJson& object, const Space& space) {
  LogLine line{LogLine::Kind::Evaluated, point_in(space, object.at("configuration"))};
  line.has_cost = !object.contains("failure");
  if (!line.point) return line;
  const double since_epoch = object.at("timestamp").get<double>();
  if (std::abs(since_epoch) > 9e9) lw::fail("its timestamp is not in seconds since 1970");
  line.evaluation = {space.configuration(*line.point), outcome_in(object),
                     Seconds(object.at("elapsed").get<double>()),
                     std::chrono::system_clock::time_point(
                         std::chrono::round<std::chrono::microseconds>(Seconds(since_epoch)))};
  return line;
}

OrderedJson parse(std::string_view line) {
  return OrderedJson::parse(line, nullptr, /*allow_exceptions=*/false);
}

bool names_format(const OrderedJson& object) {
  return object.contains("format") && object.at("format") == kFormat;
}

}  // namespace

std::string header_line(const Space& space, const std::string& cost_meaning) {
  OrderedJson parameters = OrderedJson::object();
  for (const auto& [name, range] : space.parameters()) {
    OrderedJson& values = parameters[name];
    if (range.size() > kMostLoggedValues) continue;
    for (std::int64_t i = 0; i < range.size(); ++i) values.push_back(to_json(range[i]));
  }
  return line_of({{"format", kFormat},
                  {"version", kVersion},
                  {"cost_meaning", cost_meaning},
                  {"parameters", parameters}});
}

std::string retry_line() { return line_of({{"retry", true}}); }

std::string started_line(const Configuration& configuration) {
  return line_of({{"started", to_json(configuration)}});
}

std::string abandoned_line(const Configuration& configuration) {
  return line_of({{"abandoned", to_json(configuration)}});
}

std::string evaluation_line(const Evaluation& evaluation) {
  OrderedJson object{{"configuration", to_json(evaluation.configuration)}};
  if (const Outcome& outcome = evaluation.outcome; outcome.failure) {
    object["failure"] = kFailureNames.at(static_cast<std::size_t>(*outcome.failure));
    object["message"] = outcome.message;
  } else {
    object["cost"] = outcome.cost;
  }
  object["elapsed"] = evaluation.elapsed.count();
  object["timestamp"] = Seconds(evaluation.timestamp.time_since_epoch()).count();
  return line_of(object);
}

bool is_header(std::string_view line) { return names_format(parse(line)); }

LogLine read_log_line(std::string_view line, const Space& space) {
  const OrderedJson object = parse(line);
  if (object.is_discarded()) return {};
  try {
    if (names_format(object)) return read_header(object, space);
    if (object.contains("retry")) return {LogLine::Kind::Retry};
    if (object.contains("started")) return {LogLine::Kind::Started, point_in(space, object.at("started"))};
    if (object.contains("abandoned"))
      return {LogLine::Kind::Abandoned, point_in(space, object.at("abandoned"))};
    return read_evaluation(object, space);
  } catch (const OrderedJson::exception& error) {
    const std::string_view what = error.what();
    lw::fail("{}", what.substr(what.find("] ") + 2));
  }
}

}  // namespace loopwright::autotune
