#include "tools/autotune/tuner/resume.h"

#include <algorithm>
#include <set>
#include <utility>

#include "support/base/error.h"
#include "support/base/first_line.h"
#include "tools/autotune/tuner/log_lines.h"

namespace loopwright::autotune {
namespace {

constexpr std::string_view kBlank = " \t\r\n";

class Reader {
 public:
  void take(LogLine line) {
    if (line.kind == LogLine::Kind::Retry) withdraw_failures();
    has_cost_ = has_cost_ || line.has_cost;
    if (line.disjoint_parameter) disjoint_parameter_ = line.disjoint_parameter;
    if (!line.point || measured_.contains(*line.point)) return;
    if (line.kind == LogLine::Kind::Started) ++runs_.deaths[*line.point];
    if (line.kind == LogLine::Kind::Abandoned && --runs_.deaths[*line.point] <= 0) {
      runs_.deaths.erase(*line.point);
    }
    if (line.evaluation) add(std::move(*line.evaluation));
  }

  [[nodiscard]] bool has_only_failures() const { return !has_cost_ && !runs_.evaluations.empty(); }

  void withdraw_failures() {
    std::erase_if(runs_.evaluations, [&](const Evaluation& evaluation) {
      if (evaluation.outcome.valid()) return false;
      const Point& point = evaluation.configuration.point();
      // A time-out may have ended the run, and would end each new one if it came first again.
      if (evaluation.outcome.failure == Failure::Timeout) runs_.deaths[point] = 1;
      measured_.erase(point);
      return true;
    });
    if (runs_.evaluations.empty()) elapsed_ = {};
  }

  void check_space(const std::string& file) const {
    if (disjoint_parameter_ && runs_.evaluations.empty()) {
      lw::fail(
          "cannot resume from the log {}: it is of another space, in which {} had none of its present "
          "values; name another file",
          file, *disjoint_parameter_);
    }
  }

  EarlierRuns finish() && { return std::move(runs_); }

 private:
  void add(Evaluation evaluation) {
    if (const Outcome& outcome = evaluation.outcome; outcome.valid()) {
      if (objectives_ != 0 && outcome.cost.size() != objectives_) {
        lw::fail("its cost has {} objectives, and earlier ones have {}", outcome.cost.size(), objectives_);
      }
      objectives_ = outcome.cost.size();
    }
    // Time runs forward even in logs that were joined.
    elapsed_ = evaluation.elapsed = std::max(elapsed_, evaluation.elapsed);
    runs_.deaths.erase(evaluation.configuration.point());
    measured_.insert(evaluation.configuration.point());
    runs_.evaluations.push_back(std::move(evaluation));
  }

  EarlierRuns runs_;
  std::set<Point> measured_;
  std::size_t objectives_ = 0;
  bool has_cost_ = false;
  Seconds elapsed_{};
  std::optional<std::string> disjoint_parameter_;
};

/// Whether a last line that is not JSON and has no end can be what a crash left of ours.
bool may_be_torn(std::string_view line) {
  // A machine that loses power may leave zeros in place of the last writes.
  return line.starts_with('{') || line.starts_with('\0');
}

void check_meaning(const std::string& logged, const std::string& present) {
  const auto words = [](const std::string& text) { return text.empty() ? "undescribed" : '"' + text + '"'; };
  if (logged != present) lw::fail("its costs are {}, and this run's are {}", words(logged), words(present));
}

}  // namespace

EarlierRuns resume(LogFile& file, const Space& space, const std::string& cost_meaning) {
  const std::string header = header_line(space, cost_meaning);
  const std::string contents = file.contents();
  const std::string_view text = contents;
  if (header.starts_with(text)) {
    file.append(std::string_view(header).substr(text.size()));
    return {};
  }
  const std::size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) {
    file.append(header);
    return {};
  }
  if (!is_header(lw::first_line(text.substr(first)))) {
    lw::fail(
        "{} is not a tuning log (JSON lines in UTF-8, the first of which names the format), so it is "
        "left as it is; name another file",
        file.name());
  }

  Reader reader;
  std::size_t start = 0;
  for (int number = 1; start < text.size(); ++number) {
    const std::string_view line = lw::first_line(text.substr(start));
    if (line.find_first_not_of(kBlank) != std::string_view::npos) {
      try {
        LogLine read = read_log_line(line, space);
        if (read.kind == LogLine::Kind::NotJson) {
          if (start + line.size() == text.size() && may_be_torn(line)) break;
          lw::fail("it is not one JSON object");
        }
        // Compared as the log holds it, which is as UTF-8.
        if (read.kind == LogLine::Kind::Header)
          check_meaning(read.cost_meaning, read_log_line(header, space).cost_meaning);
        reader.take(std::move(read));
      } catch (const Error& error) {
        lw::fail("cannot resume from the log {}, line {}: {}; {}name another file", file.name(), number,
                 error.what(), is_header(line) ? "" : "mend or delete the line, or ");
      }
    }
    start += line.size() + 1;
  }
  reader.check_space(file.name());
  if (start < text.size()) file.truncate(start);
  if (start > text.size()) file.append("\n");
  if (reader.has_only_failures()) {
    file.append(retry_line());
    reader.withdraw_failures();
  }
  return std::move(reader).finish();
}

}  // namespace loopwright::autotune
