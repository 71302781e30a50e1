#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "interrupt.h"
#include "loopwright/autotune.h"
#include "progress.h"
#include "report.h"
#include "text.h"
#include "verbs.h"

namespace lw::cli {
namespace {

namespace fs = std::filesystem;
using namespace loopwright::autotune;

bool is_same_file(const fs::path& a, const fs::path& b) {
  return !a.empty() && !b.empty() &&
         fs::weakly_canonical(fs::absolute(a)) == fs::weakly_canonical(fs::absolute(b));
}

/// Empty if the results go nowhere.
fs::path output_of(const Problem& problem, const AutotuneArguments& options) {
  if (is_same_file(options.output, options.replay))
    throw UsageError("--output would replace the replayed file");
  // The problem's own file is for measurements, which a replay must not replace.
  const fs::path output =
      options.output.empty() && options.replay.empty() ? problem.output_file() : options.output;
  if (is_same_file(output, options.log)) throw UsageError("--log names the file that the results go to");
  return output;
}

/// No std::exception, so that it passes through the tuner as it is.
struct Interrupted {};

void give_up_if_asked() {
  if (stop_requested()) throw Interrupted();
}

/// What is searched, and how it is measured.
struct Subject {
  Space space;
  NamedCost cost;
  std::string cost_meaning;
};

Subject timed(const Problem& problem, CostFunction nanoseconds, std::string_view kind) {
  const NamedCost cost = problem.timed(std::move(nanoseconds));
  return {problem.space(), cost, fmt::format("{} in {}", kind, cost.objectives.front().unit)};
}

Subject subject_of(const Problem& problem, const AutotuneArguments& options) {
  if (!options.replay.empty()) {
    const auto [cost, covered] = replay(options.replay, problem.space());
    return {covered, cost, "replayed from " + options.replay.filename().string()};
  }
  if (options.run.empty()) {
    DeviceKernel kernel = problem.kernel();
    kernel.check_interrupt = give_up_if_asked;
    if (options.timeout) kernel.timeout = Seconds(*options.timeout);
    return timed(problem, kernel_cost(std::move(kernel)), "kernel time");
  }
  Program program{options.compile, options.run, options.cost_file};
  program.check_interrupt = give_up_if_asked;
  if (options.timeout) program.timeout = Seconds(*options.timeout);
  if (options.cost_file.empty()) return timed(problem, program_cost(program), "wall time");
  return {problem.space(), {program_cost(program), {{"cost", ""}}}, "read from a cost file"};
}

AbortCondition limit_of(const Problem& problem, const AutotuneArguments& options) {
  if (!options.seconds)
    return options.evaluations ? until::evaluations(*options.evaluations) : problem.budget();
  const AbortCondition time = until::duration(Seconds(*options.seconds));
  return options.evaluations ? time || until::evaluations(*options.evaluations) : time;
}

std::string cost_text(const Cost& cost, const std::vector<Objective>& objectives) {
  std::string text;
  for (std::size_t i = 0; i < cost.size(); ++i) {
    text += fmt::format("{}{:.6g}", i == 0 ? "" : ", ", cost[i]);
    if (i < objectives.size() && !objectives[i].unit.empty()) text += ' ' + printable(objectives[i].unit);
  }
  return text;
}

std::string progress_text(const History& history, std::optional<double> done,
                          const std::vector<Objective>& objectives) {
  const Evaluation* best = history.best();
  return fmt::format("tuning: {}{} evaluated ({} failed){}",
                     done ? fmt::format("{:.0f}%, ", *done * 100) : "", history.evaluations.size(),
                     history.evaluations.size() - history.valid_evaluations,
                     best == nullptr ? "" : ", best " + cost_text(best->outcome.cost, objectives));
}

/// Our own cost functions say all that is needed, without the tuner's preface.
std::string innermost_message(const std::exception& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const std::exception& inner) {
    return innermost_message(inner);
  }
  return error.what();
}

Report describe(const Space& space) {
  return {.json = json_object({{"parameters", space.parameters().size()}, {"best_cost", nullptr}}),
          .text = fmt::format("{} valid configurations of {}\n", space.size().text(),
                              space.unconstrained_size().text()),
          .long_integers = {{"size", space.size().text()},
                            {"unconstrained_size", space.unconstrained_size().text()}}};
}

/// Empty if nothing failed.
std::string first_failure(const History& history) {
  const auto first =
      std::ranges::find_if(history.evaluations, [](const Evaluation& e) { return !e.outcome.valid(); });
  return first == history.evaluations.end() ? ""
                                            : first->configuration.text() + ": " + first->outcome.message;
}

void add_history(const History& history, const std::vector<Objective>& objectives, Report& report) {
  const std::size_t failed = history.evaluations.size() - history.valid_evaluations;
  report.json->update({{"unit", objectives.empty() ? "" : objectives[0].unit},
                       {"best_costs", nullptr},
                       {"best_configuration", nullptr},
                       {"evaluations", history.evaluations.size()},
                       {"failed_evaluations", failed},
                       {"first_failure", failed > 0 ? Json(first_failure(history)) : Json()},
                       {"seconds", history.elapsed.count()},
                       {"stopped", stop_requested()}});
  report.text += fmt::format("{} {} evaluation{} ({} failed) in {:.1f} s\n",
                             stop_requested() ? "Stopped after" : "Ran", history.evaluations.size(),
                             history.evaluations.size() == 1 ? "" : "s", failed, history.elapsed.count());
  const Evaluation* best = history.best();
  if (best == nullptr && failed > 0 && !stop_requested() && !report.failure) {
    report.failure = "every evaluation failed; the first, " + first_failure(history);
  } else if (failed > 0) {
    report.text += fmt::format("First failure: {}\n", printable_lines(first_failure(history)));
  }
  if (best != nullptr) {
    report["best_cost"] = best->outcome.cost.front();
    report["best_costs"] = best->outcome.cost;
    for (const Parameter& parameter : history.space.parameters()) {
      std::visit([&](const auto& value) { report["best_configuration"][parameter.name] = value; },
                 best->configuration[parameter.name].variant());
    }
    report.text += fmt::format("Best: {} with {}\n", cost_text(best->outcome.cost, objectives),
                               printable(best->configuration.text()));
  }
}

}  // namespace

Report autotune(const Arguments& arguments) {
  const AutotuneArguments& options = arguments.autotuning;
  const Problem problem(arguments.files.front());
  Report report = describe(problem.space());
  if (options.count) return report;

  const AbortCondition limit = limit_of(problem, options);
  const std::optional<std::string> technique = options.technique ? options.technique : problem.technique();
  const fs::path output = output_of(problem, options);
  for (const fs::path& kept : {arguments.files.front(), output, options.log}) {
    if (is_same_file(options.cost_file, kept)) throw UsageError("--cost-file would replace " + kept.string());
  }
  const std::optional<ResultsFile> results =
      output.empty() ? std::nullopt : std::optional(ResultsFile(output));
  const Subject subject = subject_of(problem, options);
  const NamedCost& cost = subject.cost;
  report.quotes_output = true;
  if (subject.space.size() != problem.space().size()) {
    report.warnings.push_back(
        fmt::format("{} covers only {} of the {} configurations, so only those are searched",
                    options.replay.string(), subject.space.size().text(), problem.space().size().text()));
  }

  ProgressLine line;
  const auto progress = [&](const History& history, std::optional<double> done) {
    line.update(history.elapsed.count(), history.best() != nullptr,
                progress_text(history, done, cost.objectives));
    return !stop_requested();
  };
  Tuner tuner(subject.space, {.technique = technique ? make_technique(*technique) : nullptr,
                              .seed = options.seed,
                              .log = options.log,
                              .cost_meaning = subject.cost_meaning,
                              .progress = progress});
  const std::size_t resumed = tuner.history().evaluations.size();
  report["resumed_evaluations"] = resumed;
  if (resumed > 0)
    report.text += fmt::format("Resumed {} from {}\n", resumed, printable(options.log.string()));
  catch_interrupts();
  // Whatever goes wrong from here on, what has been measured is still reported.
  try {
    tuner.tune(cost.function, limit);
  } catch (const Interrupted&) {
    report.warnings.emplace_back("the evaluation under way was dropped");
  } catch (const std::exception& error) {
    report.failure = innermost_message(error);
  }
  add_history(tuner.history(), cost.objectives, report);
  report["output"] = nullptr;
  if (!results || tuner.history().evaluations.empty()) return report;
  try {
    if (!results->write(tuner.history(), cost.objectives)) {
      report.text += fmt::format("Kept {} as it was, since nothing was valid\n", printable(output.string()));
      return report;
    }
    report["output"] = output.string();
    report.text += fmt::format("Wrote {}\n", printable(output.string()));
  } catch (const std::exception& error) {
    if (report.failure) report.warnings.push_back(*report.failure);
    report.failure = error.what();
  }
  return report;
}

}  // namespace lw::cli
