// Fits the constants of the cycle model to this machine:
//   bench-cycles SAMPLES MODEL...
// For each task of the models that has stages to fuse, it times up to SAMPLES ways to group and tile them. It
// then looks for the `Costs` whose estimates come nearest to those times, and prints them beside the
// target's.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <deque>
#include <random>

#include "compiler/ir/printer.h"
#include "compiler/rules/fusion/group_model.h"
#include "compiler/rules/fusion/search_groups.h"
#include "compiler/rules/variant_choice.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/error.h"
#include "support/base/worker_program.h"
#include "tuner/measure/local_measurer.h"

namespace lw {
namespace {

struct Constant {
  std::string_view name;
  double Costs::* value;
  double most;
};

constexpr auto kConstants = std::to_array<Constant>({{"l2_bytes", &Costs::l2_bytes, 64},
                                                     {"l3_bytes", &Costs::l3_bytes, 64},
                                                     {"handed_over_bytes", &Costs::handed_over_bytes, 64},
                                                     {"memory_bytes", &Costs::memory_bytes, 64},

                                                     {"exposed_share", &Costs::exposed_share, 1},
                                                     {"page", &Costs::page, 1000},
                                                     {"loop", &Costs::loop, 100},
                                                     {"fork", &Costs::fork, 1e5},
                                                     {"chunk", &Costs::chunk, 1000}});

/// One way to run a task, and its measured time.
struct Sample {
  rules::Grouping grouping;
  double seconds = 0;
};

struct SampledTask {
  std::string name;
  rules::Pipeline pipeline;
  std::vector<Sample> samples;
};

std::vector<size_t> nodes_of(const rules::Pipeline& pipeline, const rules::Group& group) {
  std::vector<size_t> nodes;
  for (size_t node = 0; node < pipeline.nodes.size(); ++node) {
    const Symbol name = pipeline.nodes[node].view.stage.name();
    if (name == group.root || std::ranges::count(group.members, name, &rules::Member::stage) > 0)
      nodes.push_back(node);
  }
  return nodes;
}

double estimate(const rules::Pipeline& pipeline, const rules::Grouping& grouping) {
  double cycles = 0;
  for (const rules::Group& group : grouping.groups)
    cycles += rules::rate_group(pipeline, nodes_of(pipeline, group), group.tile).cycles;
  return cycles;
}

/// The search's groupings, and then the same with other tiles that the model does not think hopeless.
std::vector<rules::Grouping> groupings_to_time(const rules::Pipeline& pipeline, size_t count) {
  constexpr double kHopeless = 1.6;
  constexpr size_t kDrawsForEach = 50;
  const std::vector<rules::Grouping> found = rules::search_groupings(pipeline);
  std::vector<rules::Grouping> groupings = found;
  std::mt19937_64 random(pipeline.nodes.size());
  for (size_t draw = 0; draw < kDrawsForEach * count && groupings.size() < count; ++draw) {
    rules::Grouping other = found[random() % found.size()];
    rules::Group& group = *std::ranges::max_element(other.groups, {}, &rules::Group::cycles);
    if (group.members.empty()) continue;
    const std::vector<size_t> nodes = nodes_of(pipeline, group);
    const rules::Pipeline::Node& root = pipeline.nodes[nodes.front()];
    Shape tile = group.tile;
    for (const size_t axis : root.tiled_axes) {
      const std::vector<int64_t> sizes = rules::tile_sizes_for(root, axis, *pipeline.target);
      if (random() % 3 != 0) tile[axis] = sizes[random() % sizes.size()];
    }
    if (tile == group.tile) continue;
    group = rules::rate_group(pipeline, nodes, tile);
    if (std::isfinite(group.cycles) && estimate(pipeline, other) < kHopeless * found.front().cycles)
      groupings.push_back(std::move(other));
  }
  return groupings;
}

/// Each sample is timed in pairs with the first, so that a slow spell of the machine cancels out.
std::vector<Sample> time_groupings(measure::Measurer& measurer, const search::TuningTask& task,
                                   size_t variant, const rules::Draft& prepared,
                                   std::vector<rules::Grouping> groupings) {
  const Target& target = prepared.target();
  measure::Problem problem{
      .isa = target.name(), .threads = target.threads, .cold_weights = task.cold_weights};
  for (const Computation& each : task.task.variants) problem.variants.push_back(to_text(each));
  std::vector<Sample> samples;
  std::vector<measure::Candidate> timed;
  double first_seconds = HUGE_VAL;
  for (rules::Grouping& grouping : groupings) {
    rules::Draft draft = prepared;
    for (const rules::Group& group : grouping.groups) draft.fusion.groups.emplace(group.root, group);
    const measure::Candidate candidate{variant, to_text(rules::completed_schedule(std::move(draft)))};
    if (std::ranges::count(timed, candidate) > 0) continue;
    timed.push_back(candidate);
    measurer.submit({problem, timed.front(), {candidate}});
    std::optional<measure::Measurement> measurement;
    while (!measurement) measurement = measurer.next(std::chrono::seconds(1));
    if (!measurement->timed())
      fail("a sample cannot be timed: {}\n{}", measurement->failure, candidate.schedule);
    first_seconds = std::min(first_seconds, measurement->incumbent_seconds);
    samples.push_back({std::move(grouping), measurement->seconds / measurement->incumbent_seconds});
  }
  for (Sample& sample : samples) sample.seconds *= first_seconds;
  return samples;
}

struct Fit {
  /// Mean magnitudes of the logarithms of the errors: between tasks, and between the samples of one.
  double across = 0;
  double within = 0;
  /// The geometric mean of the best sample's time over that of the one with the least estimate.
  double choice = 0;
  double cycles_per_second = 0;

  /// Choosing within a task is what the model is for, so those errors count for more.
  [[nodiscard]] double loss() const { return across + (3 * within); }
};

Fit fit_of(const std::deque<SampledTask>& tasks) {
  const auto mean = [](const std::vector<double>& values) {
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  };
  const auto spread = [&](std::vector<double> values) {
    const double centre = mean(values);
    for (double& value : values) value = std::abs(value - centre);
    return mean(values);
  };
  std::vector<double> rates;
  std::vector<double> spreads;
  std::vector<double> choices;
  for (const auto& [name, pipeline, samples] : tasks) {
    std::vector<double> estimates;
    std::vector<double> own_rates;
    own_rates.reserve(samples.size());
    for (const Sample& sample : samples)
      own_rates.push_back(
          std::log(estimates.emplace_back(estimate(pipeline, sample.grouping)) / sample.seconds));
    rates.push_back(mean(own_rates));
    spreads.push_back(spread(own_rates));
    const Sample& chosen = samples[std::ranges::min_element(estimates) - estimates.begin()];
    choices.push_back(std::log(std::ranges::min(samples, {}, &Sample::seconds).seconds / chosen.seconds));
  }
  return {spread(rates), mean(spreads), std::exp(mean(choices)), std::exp(mean(rates))};
}

/// Coordinate descent. A constant on which the samples say little stays near where it was.
void improve(Costs& costs, const std::deque<SampledTask>& tasks) {
  constexpr double kPullOfStart = 0.003;
  const Costs start = costs;
  const auto loss = [&] {
    double drift = 0;
    for (const Constant& constant : kConstants)
      drift += std::pow(std::log((costs.*constant.value) / (start.*constant.value)), 2);
    return fit_of(tasks).loss() + (kPullOfStart * drift);
  };
  double least = loss();
  for (const double step : {1.5, 1.5, 1.2, 1.2, 1.2, 1.07, 1.07}) {
    for (const auto& [name, value, most] : kConstants) {
      for (const double factor : {step, 1 / step}) {
        const double before = std::exchange(costs.*value, std::min((costs.*value) * factor, most));
        const double now = loss();
        if (now >= least) costs.*value = before;
        least = std::min(least, now);
      }
    }
  }
}

void run(std::span<const std::string> arguments) {
  if (arguments.size() < 2) fail("usage: bench-cycles SAMPLES MODEL...");
  const Options options;
  // The pipelines point to it, and so follow its constants as they change.
  Target target = find_target(options.target, options.threads);
  measure::LocalMeasurer measurer(worker_program());
  std::deque<SampledTask> tasks;
  std::set<std::string> families;
  for (const std::string& path : arguments.subspan(1)) {
    std::vector<std::string> warnings;
    for (const search::TuningTask& task : tuning::tuning_tasks(
             tuning::optimised_plan(*model::open_model(path, options), options), target, 0, warnings)) {
      const size_t variant = rules::default_variant(task.task, target);
      const Computation& computation = task.task.variants[variant];
      const rules::Draft prepared = rules::prepared_draft(computation, target);
      rules::Pipeline pipeline(prepared);
      const auto reduces = [](const rules::Pipeline::Node& node) {
        return node.may_join && node.view.stage.reduction;
      };
      const bool is_chain = std::ranges::any_of(pipeline.nodes, reduces) ||
                            std::ranges::count_if(pipeline.nodes, &rules::Pipeline::Node::may_join) > 1;
      // Layers that differ only in their epilogues would count twice.
      const std::string name = fmt::format("{} stages, {}", pipeline.nodes.size(),
                                           fmt::join(computation.arguments().back().shape, "x"));
      if (!is_chain || !families.insert(name).second) continue;
      std::vector<Sample> samples = time_groupings(measurer, task, variant, prepared,
                                                   groupings_to_time(pipeline, std::stoul(arguments[0])));
      tasks.push_back({name, std::move(pipeline), std::move(samples)});
    }
  }
  if (tasks.empty()) fail("no task has stages to fuse");

  const Costs given = target.costs;
  const Fit before = fit_of(tasks);
  improve(target.costs, tasks);
  const Fit after = fit_of(tasks);
  fmt::print("{} tasks, on {} threads:\n\n| | The target's | Fitted |\n|---|---|---|\n", tasks.size(),
             target.threads);
  for (const auto& [name, value, most] : kConstants)
    fmt::print("| `{}` | {:.4g} | {:.4g} |\n", name, given.*value, target.costs.*value);
  fmt::print("| Cycles in a nanosecond | {:.2f} | {:.2f} |\n", before.cycles_per_second / 1e9,
             after.cycles_per_second / 1e9);
  fmt::print("| Typical error between tasks | {:.0f}% | {:.0f}% |\n", 100 * before.across,
             100 * after.across);
  fmt::print("| Typical error within a task | {:.0f}% | {:.0f}% |\n", 100 * before.within,
             100 * after.within);
  fmt::print("| Speed of the model's choice, over the best sample's | {:.3f} | {:.3f} |\n", before.choice,
             after.choice);
}

}  // namespace
}  // namespace lw

int main(int argc, char** argv) try {
  lw::run(std::vector<std::string>(argv + 1, argv + argc));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
