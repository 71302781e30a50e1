#include "loopwright/report.h"

#include <algorithm>
#include <cctype>
#include <fstream>

#include "session/model/compiling.h"
#include "support/base/error.h"
#include "support/base/files.h"
#include "tools/report/gather.h"
#include "tools/report/page.h"

namespace lw::report {
namespace {

namespace fs = std::filesystem;

bool starts_like_html(const fs::path& file) {
  std::string start(1024, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.starts_with("\xEF\xBB\xBF")) start.erase(0, 3);
  start.erase(0, start.find_first_not_of(" \t\r\n"));
  std::ranges::transform(start, start.begin(), [](unsigned char c) { return std::tolower(c); });
  return start.starts_with("<!doctype html") || start.starts_with("<html");
}

/// Also if neither exists yet.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::equivalent(a, b, error)) return true;
  const fs::path place = fs::weakly_canonical(fs::absolute(a, error), error);
  return !place.empty() && place == fs::weakly_canonical(fs::absolute(b, error), error);
}

void check_destination(const fs::path& file, const fs::path& model, const fs::path& db,
                       const fs::path& schedule_file) {
  const auto protect = [&](const fs::path& source, std::string_view what) {
    if (is_same_file(file, source)) fail("cannot write the report to {}: it is the {}", file.string(), what);
  };
  protect(model, "model");
  protect(db, "database");
  protect(schedule_file, "schedule file");
  try {
    check_replaceable(file);
    if (fs::exists(file) && !fs::is_empty(file) && !starts_like_html(file)) {
      fail("cannot write the report to {}: the file exists, and is not an HTML page", file.string());
    }
  } catch (const fs::filesystem_error& error) {
    fail("cannot write {}: {}", file.string(), error.code().message());
  }
}

}  // namespace
}  // namespace lw::report

loopwright::ReportResult loopwright::write_report(const std::filesystem::path& model,
                                                  const std::filesystem::path& file, const Options& options) {
  const lw::records::RecordStore store(options.db, lw::records::RecordStore::Access::Consult);
  lw::report::check_destination(file, model, store.path(), options.schedule_file);
  const lw::report::Findings findings =
      lw::model::compiling(options.target, [&] { return lw::report::gather(model, options, store); });
  lw::replace_file(file, lw::report::page(findings));
  return {.latency_ms = findings.latency_ms, .speedup = findings.gain(), .trials = findings.trials()};
}
