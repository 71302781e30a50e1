#include <fmt/format.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "loopwright/rewrite.h"
#include "report.h"
#include "text.h"
#include "verbs.h"

namespace lw::cli {
namespace {

using loopwright::RewriteStep;

std::string loops_text(const std::vector<std::string>& loops) {
  std::string text;
  for (const std::string& line : loops) text += "  " + line + "\n";
  return text;
}

Json json_of(const RewriteStep& step) {
  Json growth = Json::array();
  for (const auto& [seconds, nodes, classes] : step.growth)
    growth.push_back({{"seconds", seconds}, {"nodes", nodes}, {"classes", classes}});
  return {{"sketch", step.sketch},
          {"found", step.program.has_value()},
          {"stop", step.stop},
          {"seconds", step.seconds},
          {"loops", step.program ? Json(step.program->loops()) : Json()},
          {"unmatched", step.unmatched.empty() ? Json() : Json(step.unmatched)},
          {"advice", step.advice.empty() ? Json() : Json(step.advice)},
          {"growth", growth},
          {"rewrites", step.rewrites}};
}

std::string text_of(const RewriteStep& step, size_t number) {
  std::string text =
      fmt::format("Step {}: {} after {}", number, step.stop, milliseconds_text(step.seconds * 1e3));
  if (!step.growth.empty()) {
    text += fmt::format(" and {} iterations, with {} nodes in {} classes", step.growth.size() - 1,
                        step.growth.back().nodes, step.growth.back().classes);
  }
  return text + "\n" + (step.program ? loops_text(step.program->loops()) : "");
}

}  // namespace

Report rewrite(const Arguments& arguments) {
  if (!arguments.options.ranges.empty()) throw UsageError("--dim: a RISE program has no ranges");
  const auto start = std::chrono::steady_clock::now();
  loopwright::RiseProgram program =
      loopwright::RiseProgram::open(arguments.files.front(), arguments.options.dims);
  const std::vector<RewriteStep> steps =
      program.rewrite(arguments.rewriting.limits, arguments.rewriting.guides);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  Report report{.json = json_object({{"found", true}, {"seconds", seconds}, {"steps", Json::array()}}),
                .text = "Start\n" + loops_text(program.loops())};
  for (const RewriteStep& step : steps) {
    report["steps"].push_back(json_of(step));
    report.text += text_of(step, report["steps"].size());
    if (step.program) {
      program = *step.program;
      continue;
    }
    report["found"] = false;
    report.failure = step.unmatched.empty()
                         ? "the strategy does not apply: " + step.sketch
                         : fmt::format("step {} is not reached ({}); nothing matched {}. Why: {}",
                                       steps.size(), step.stop, step.unmatched, step.advice);
  }
  report["loops"] = program.loops();
  report["term"] = program.term();
  if (arguments.rewriting.prints_term) report.text += program.term() + "\n";
  return report;
}

}  // namespace lw::cli
