#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <sstream>

#include "interrupt.h"
#include "npy.h"
#include "progress.h"
#include "report.h"
#include "tensor_files.h"
#include "text.h"
#include "verbs.h"

namespace lw::cli {
namespace {

using loopwright::Error;
using loopwright::Session;
using loopwright::TaskListing;

template <typename Task>
const char* schedule_kind(const Task& task) {
  if (task.tuned) return "tuned";
  return task.written ? "written" : "default";
}

std::string printable_lines(const std::string& text) {
  std::istringstream lines(text);
  std::string result;
  for (std::string line; std::getline(lines, line);) {
    std::ranges::replace(line, '\t', ' ');
    result += printable(line) + '\n';
  }
  return result;
}

std::vector<TaskListing> all_tasks(const Session& session, loopwright::Listing listing,
                                   const Arguments& arguments) {
  if (listing == loopwright::Listing::Loops) {
    if (arguments.after_step) return session.show_after_step(*arguments.after_step);
    if (arguments.after_pass) return session.show_after_pass(*arguments.after_pass);
  }
  return session.show(listing);
}

std::vector<TaskListing> chosen_tasks(const Session& session, loopwright::Listing listing,
                                      const Arguments& arguments) {
  std::vector<TaskListing> tasks = all_tasks(session, listing, arguments);
  if (const std::optional<std::string>& name = arguments.task) {
    const std::string& text = *name;
    const bool exact = std::ranges::find(tasks, text, &TaskListing::name) != tasks.end();
    std::erase_if(tasks, [&](const TaskListing& task) {
      return exact ? task.name != text : task.name.find(text) == std::string::npos;
    });
    if (tasks.empty()) throw Error(fmt::format("the model has no task '{}'; `show` alone lists them", *name));
  }
  return tasks;
}

std::filesystem::path output_file(const Arguments& arguments, const Session& session, std::size_t position) {
  return arguments.output_dir / output_file_name(session.outputs()[position].name, position);
}

/// Compares the files themselves, since links and relative paths give one file many names.
void refuse_to_overwrite_inputs(const Arguments& arguments, const Session& session) {
  std::vector sources{arguments.files.front(), arguments.options.schedule_file, arguments.options.db};
  for (const std::string& given : arguments.inputs)
    sources.push_back(input_file(given, session.inputs()).path);
  for (std::size_t position = 0; position < session.outputs().size(); ++position) {
    // A folder that is yet to be made may be followed by "..".
    std::error_code ignored;
    const auto output = std::filesystem::weakly_canonical(output_file(arguments, session, position), ignored);
    for (const std::filesystem::path& source : sources) {
      if (!std::filesystem::equivalent(source, output, ignored)) continue;
      throw Error(fmt::format("the output '{}' would overwrite the input file {}: give another --output-dir",
                              session.outputs()[position].name, source.string()));
    }
  }
}

std::string precision_text(const loopwright::TunedPrecision& precision) {
  std::map<std::string, int> counts;
  for (const loopwright::LayerPrecision& layer : precision.layers) ++counts[layer.format];
  std::string text =
      fmt::format("Precision: {:.2f} times as fast as f32, with an error of {:.2g} on the samples\n",
                  precision.speedup, precision.error);
  for (const auto& [format, count] : counts) text += fmt::format("{:5} in {}\n", count, format);
  return text;
}

Json precision_json(const loopwright::TunedPrecision& precision) {
  Json layers = Json::array();
  for (const loopwright::LayerPrecision& layer : precision.layers) {
    layers.push_back({{"name", layer.name},
                      {"format", layer.format},
                      {"f32_ms", layer.f32_ms},
                      {"ms", layer.ms},
                      {"error", layer.error}});
  }
  return {{"tolerance", precision.tolerance},
          {"error", precision.error},
          {"speedup", precision.speedup},
          {"layers", layers}};
}

}  // namespace

Report tune(const Arguments& arguments) {
  catch_interrupts();
  ProgressLine line;
  loopwright::TuneOptions tuning = arguments.tuning;
  if (!arguments.samples.empty()) tuning.samples = read_samples(arguments.samples);
  tuning.progress = [&line](const loopwright::TuneProgress& progress) {
    line.update(progress);
    return !stop_requested();
  };
  const loopwright::TuneResult result = loopwright::tune(arguments.files, arguments.options, tuning);
  std::string text =
      fmt::format("{} {} trials ({} failed) in {:.1f} s\n", result.stopped ? "Stopped after" : "Ran",
                  result.trials, result.failed_trials, result.seconds);
  if (!result.early_end.empty()) text += fmt::format("Ended early: {}\n", result.early_end);
  const bool timed = result.latency_ms_before > 0;
  if (timed) {
    text += fmt::format("Latency: {} before, {} after{}\n", milliseconds_text(result.latency_ms_before),
                        milliseconds_text(result.latency_ms_after), result.stopped ? " (estimated)" : "");
  }
  if (result.precision) text += precision_text(*result.precision);
  Json winners = Json::array();
  for (const TaskListing& winner : result.winners) {
    winners.push_back({{"name", winner.name}, {"schedule", winner.text}});
    text += fmt::format("\n# {}: the best point of its template\n{}", printable(winner.name),
                        printable_lines(winner.text));
  }
  return {.json = json_object({{"trials", result.trials},
                               {"failed_trials", result.failed_trials},
                               {"seconds", result.seconds},
                               {"latency_ms_before", timed ? Json(result.latency_ms_before) : Json()},
                               {"latency_ms_after", timed ? Json(result.latency_ms_after) : Json()},
                               {"stopped", result.stopped},
                               {"early_end", result.early_end.empty() ? Json() : Json(result.early_end)},
                               {"warnings", result.warnings},
                               {"winners", winners},
                               {"precision", result.precision ? precision_json(*result.precision) : Json()}}),
          .text = text,
          .warnings = result.warnings};
}

Report run(const Arguments& arguments) {
  const Session session(arguments.files.front(), arguments.options);
  refuse_to_overwrite_inputs(arguments, session);
  const std::vector<loopwright::Array> outputs = session.run(read_inputs(arguments.inputs, session.inputs()));

  std::error_code error;
  std::filesystem::create_directories(arguments.output_dir, error);
  if (error) throw Error(fmt::format("cannot create {}: {}", arguments.output_dir.string(), error.message()));

  Report report{.json = json_object({{"outputs", Json::array()}})};
  for (std::size_t position = 0; position < outputs.size(); ++position) {
    const std::string& name = session.outputs()[position].name;
    const loopwright::Shape& shape = outputs[position].shape();
    const std::string file = output_file(arguments, session, position);
    write_npy(file, outputs[position]);
    report["outputs"].push_back({{"name", name}, {"shape", shape}, {"file", file}});
    report.text += printable(fmt::format("{} [{}]: {}", name, fmt::join(shape, ", "), file)) + '\n';
  }
  return report;
}

Report bench(const Arguments& arguments) {
  const Session session(arguments.files.front(), arguments.options);
  loopwright::BenchResult result =
      session.bench(arguments.bench_seconds, read_inputs(arguments.inputs, session.inputs()));
  std::ranges::sort(result.kernels, std::greater{}, &loopwright::KernelTime::latency_ms);

  Json kernels = Json::array();
  std::vector<std::vector<std::string>> rows{{"kernel", "calls", "ms", "GFLOP/s", "schedule"}};
  for (const loopwright::KernelTime& kernel : result.kernels) {
    kernels.push_back({{"name", kernel.name},
                       {"calls", kernel.calls},
                       {"latency_ms", kernel.latency_ms},
                       {"gflops", kernel.gflops},
                       {"tuned", kernel.tuned},
                       {"written", kernel.written},
                       {"nodes", kernel.nodes}});
    rows.push_back({kernel.name, std::to_string(kernel.calls), fmt::format("{:.4f}", kernel.latency_ms),
                    fmt::format("{:.1f}", kernel.gflops), schedule_kind(kernel)});
  }
  return {.json = json_object({{"latency_ms", result.latency_ms}, {"kernels", kernels}}),
          .text = fmt::format("{}\nLatency: {}\n", table(rows), milliseconds_text(result.latency_ms))};
}

Report verify(const Arguments& arguments) {
  const Session session(arguments.files.front(), arguments.options);
  const loopwright::VerifyResult result = session.verify(read_inputs(arguments.inputs, session.inputs()));
  Report report{
      .json = json_object(
          {{"matches", !result.first_difference}, {"error", result.error}, {"first_difference", nullptr}})};
  const std::string error = fmt::format("the largest error is {:.2g} of the largest value", result.error);
  if (result.first_difference) {
    report["first_difference"] = *result.first_difference;
    report.failure = fmt::format("the model differs from its unoptimised graph, first at {}: {}",
                                 *result.first_difference, error);
  } else {
    report.text = fmt::format("The model matches its unoptimised graph: {}\n", error);
  }
  return report;
}

Report show(const Arguments& arguments) {
  const Session session(arguments.files.front(), arguments.options);
  const std::vector<TaskListing> tasks = chosen_tasks(session, loopwright::Listing::Computation, arguments);
  std::vector<std::vector<TaskListing>> listings(arguments.listings.size());
  std::ranges::transform(arguments.listings, listings.begin(), [&](const ListingName& asked) {
    return chosen_tasks(session, asked.listing, arguments);
  });

  Report report{.json = json_object({{"tasks", Json::array()}})};
  std::vector<std::vector<std::string>> rows{{"task", "calls", "schedule"}};
  for (std::size_t position = 0; position < tasks.size(); ++position) {
    const TaskListing& task = tasks[position];
    Json entry{{"name", task.name}, {"calls", task.calls}, {"tuned", task.tuned}, {"written", task.written}};
    rows.push_back({task.name, std::to_string(task.calls), schedule_kind(task)});
    for (std::size_t asked = 0; asked < listings.size(); ++asked) {
      const char* what = arguments.listings[asked].name;
      const std::string& text = listings[asked][position].text;
      entry[what] = text;
      report.text += fmt::format("# {}: {} ({})\n{}\n", printable(task.name), what, schedule_kind(task),
                                 printable_lines(text));
    }
    report["tasks"].push_back(entry);
  }
  if (listings.empty()) report.text = table(rows);
  return report;
}

}  // namespace lw::cli
