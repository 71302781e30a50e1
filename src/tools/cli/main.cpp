#include <fmt/core.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <new>
#include <nlohmann/json.hpp>
#include <system_error>

#include "arguments.h"
#include "report.h"
#include "text.h"
#include "verbs.h"

namespace lw::cli {
namespace {

enum ExitStatus : std::uint8_t { kDone = 0, kFailed = 1, kBadUsage = 2 };

ExitStatus complain(ExitStatus status, std::string_view message) {
  std::cerr << "loopwright: " << printable_error(message) << (status == kBadUsage ? " (see --help)\n" : "\n");
  return status;
}

/// The verbs that only read take a missing database as an empty one, which would hide a slip in its name.
void warn_of_missing_database(const Arguments& arguments, Report& report) {
  const auto verb = arguments.verb;
  const bool reads = verb == run || verb == bench || verb == verify || verb == show || verb == write_report ||
                     verb == compile || verb == db_list;
  const std::filesystem::path& db = arguments.options.db;
  if (!reads || db.empty() || std::filesystem::exists(db)) return;
  report.warnings.push_back("the database " + db.string() + " does not exist, so nothing is tuned");
}

std::string json_text(const Report& report) {
  std::string members;
  for (const auto& [key, digits] : report.long_integers)
    members += fmt::format("\n  \"{}\": {},", key, digits);
  // A model's names need not be UTF-8.
  return report.json->dump(2, ' ', false, Json::error_handler_t::replace).insert(1, members);
}

ExitStatus execute(const Arguments& arguments) {
  Report report = arguments.verb(arguments);
  warn_of_missing_database(arguments, report);
  if (arguments.options.tolerance && arguments.verb != tune && !arguments.library.is_decoder &&
      !loopwright::tuned_precision(arguments.files.front(), arguments.options))
    report.warnings.emplace_back(
        "the model runs in f32, since it has not been tuned for this tolerance or a tighter one");
  if (const loopwright::Options& options = arguments.options;
      loopwright::precision_in_effect(options) != options.precision)
    report.warnings.push_back(fmt::format("the target {} is no faster in {}, so the model runs in f32",
                                          options.target, options.precision));
  for (const std::string& warning : report.warnings) {
    std::cerr << "loopwright: warning: " << (report.quotes_output ? printable_lines : printable)(warning)
              << '\n';
  }
  if (arguments.json) {
    std::cout << json_text(report) << '\n';
  } else {
    std::cout << report.text;
  }
  if (!std::cout.flush()) throw std::system_error(errno, std::generic_category(), "cannot print the result");
  if (!report.failure) return kDone;
  if (!report.quotes_output) return complain(kFailed, *report.failure);
  std::cerr << "loopwright: " << printable_lines(*report.failure) << '\n';
  return kFailed;
}

}  // namespace
}  // namespace lw::cli

int main(int argc, char** argv) {
  using namespace lw::cli;
  try {
    const std::optional<Arguments> arguments = parse_arguments(argc, argv);
    return arguments ? execute(*arguments) : kDone;
  } catch (const UsageError& error) {
    return complain(kBadUsage, error.what());
  } catch (const std::bad_alloc&) {
    return complain(kFailed, "out of memory");
  } catch (const std::exception& error) {
    return complain(kFailed, error.what());
  }
}
