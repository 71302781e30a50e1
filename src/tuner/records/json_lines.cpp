#include "tuner/records/json_lines.h"

#include <istream>
#include <limits>
#include <nlohmann/json.hpp>
#include <ostream>
#include <unordered_set>

#include "frontend/lang/parse.h"
#include "support/base/error.h"
#include "support/base/first_line.h"

namespace lw::records {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormatName = "loopwright-records";
constexpr std::int64_t kFormatVersion = 2;

Json to_json(const Record& record) {
  return {{"computation", record.computation},
          {"family", record.family},
          {"variant", record.variant},
          {"schedule", record.schedule},
          {"holes", record.holes},
          {"target", record.target},
          {"threads", record.threads},
          {"compiler", record.compiler},
          {"baseline", record.baseline},
          {"status", name_of(record.status)},
          {"failure", record.failure},
          {"seconds", record.seconds},
          {"incumbent_seconds", record.incumbent_seconds},
          {"gain", record.gain},
          {"measured_at", record.measured_at}};
}

const Json& field(const Json& object, const char* name) {
  if (!object.contains(name)) fail("'{}' is missing", name);
  return object.at(name);
}

std::string text_field(const Json& object, const char* name) {
  const Json& value = field(object, name);
  if (!value.is_string()) fail("'{}' must be a string", name);
  return value.get<std::string>();
}

std::int64_t integer_field(const Json& object, const char* name, std::int64_t least,
                           std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
  const Json& value = field(object, name);
  if (!value.is_number_integer()) fail("'{}' must be an integer", name);
  const auto integer = value.get<std::int64_t>();
  if (integer < least || integer > most) fail("'{}' cannot be {}", name, value.dump());
  return integer;
}

double measured_field(const Json& object, const char* name, Record::Status status) {
  const Json& value = field(object, name);
  if (!value.is_number()) fail("'{}' must be a number", name);
  const bool was_timed = status == Record::Status::Accepted || status == Record::Status::Measured;
  if (was_timed && value.get<double>() <= 0) fail("'{}' must be positive", name);
  return value.get<double>();
}

std::vector<std::int64_t> holes_field(const Json& object) {
  const Json& holes = field(object, "holes");
  if (!holes.is_array() || !std::all_of(holes.begin(), holes.end(), std::mem_fn(&Json::is_number_integer))) {
    fail("'holes' must be a list of integers");
  }
  return holes.get<std::vector<std::int64_t>>();
}

Record read_record(const Json& object) {
  if (!object.is_object()) fail("the line is not a JSON object");
  const std::optional<Record::Status> status = status_named(text_field(object, "status"));
  if (!status) fail("'status' must be accepted, measured, failed or withdrawn");
  Record record{
      .computation = text_field(object, "computation"),
      .family = text_field(object, "family"),
      .variant = text_field(object, "variant"),
      .schedule = text_field(object, "schedule"),
      .holes = holes_field(object),
      .target = text_field(object, "target"),
      .threads = static_cast<int>(integer_field(object, "threads", 1, std::numeric_limits<int>::max())),
      .compiler = text_field(object, "compiler"),
      .baseline = object.contains("baseline") ? text_field(object, "baseline") : "",
      .status = *status,
      .failure = text_field(object, "failure"),
      .seconds = measured_field(object, "seconds", *status),
      .incumbent_seconds = measured_field(object, "incumbent_seconds", *status),
      .gain = measured_field(object, "gain", *status),
      .measured_at = integer_field(object, "measured_at", 0)};
  if (record.variant == record.computation) record.variant.clear();
  if (record.failure == kWithdrawalInFormat1) {
    record.status = Record::Status::Withdrawn;
    record.failure.clear();
  }
  return record;
}

/// `parsed` holds the computations that are known to be good, since many records share each.
void check_texts(const Record& record, std::unordered_set<std::string>& parsed) {
  if (parsed.insert(record.computation).second) lang::parse_computation(record.computation, "computation");
  if (!record.variant.empty() && parsed.insert(record.variant).second) {
    lang::parse_computation(record.variant, "variant");
  }
  lang::parse_schedule(record.schedule, "schedule");
}

bool is_header(const Json& line) { return line.contains("format") && line.at("format") == kFormatName; }

/// Returns the number of records that follow.
std::int64_t read_header(const Json& header) {
  if (!is_header(header)) fail("this is not an export of Loopwright records");
  if (const std::int64_t version = integer_field(header, "version", 1); version > kFormatVersion) {
    fail("the export has format {}, but this Loopwright reads only up to {}: upgrade Loopwright", version,
         kFormatVersion);
  }
  return integer_field(header, "records", 0);
}

Json parse_line(const std::string& line) { return Json::parse(line, nullptr, /*allow_exceptions=*/false); }

}  // namespace

void write_json_lines(std::ostream& out, const Contents& contents) {
  out << Json{{"format", kFormatName}, {"version", kFormatVersion}, {"records", contents.size()}} << '\n';
  // A failure's message may quote bytes that are not UTF-8.
  for (const Record& record : contents.records)
    out << to_json(record).dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
  for (const NetworkRecord& network : contents.networks) out << to_text(network) << '\n';
}

bool starts_like_export(std::istream& in) {
  constexpr std::streamsize kLongestHeader = 1024;
  std::string start(kLongestHeader, '\0');
  in.read(start.data(), kLongestHeader);
  start.resize(static_cast<std::size_t>(in.gcount()));
  return is_header(parse_line(start.substr(0, start.find('\n'))));
}

Contents read_json_lines(std::istream& in, std::string_view origin) {
  Contents contents;
  std::int64_t line_number = 1;
  try {
    std::string line;
    std::getline(in, line);
    if (line.starts_with("SQLite format 3")) fail("this is a database, not an export: use `db merge`");
    std::unordered_set<std::string> parsed;
    const std::int64_t promised = read_header(parse_line(line));
    while (std::getline(in, line)) {
      ++line_number;
      if (line.empty()) continue;
      if (const Json object = parse_line(line); object.contains("model")) {
        contents.networks.push_back(read_network_record(line));
      } else {
        check_texts(contents.records.emplace_back(read_record(object)), parsed);
      }
    }
    if (contents.size() != promised) {
      fail("the file ends after {} records, but its first line counts {}", contents.size(), promised);
    }
  } catch (const Error& error) {
    fail("{}:{}: {}", origin, line_number, first_line(error.what()));
  }
  return contents;
}

}  // namespace lw::records
