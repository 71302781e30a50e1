#include "tools/dataset/task_sampler.h"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <set>

#include "compiler/rules/variant_choice.h"
#include "frontend/lang/parse.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/error.h"
#include "support/base/median.h"
#include "tuner/records/record.h"
#include "tuner/search/history.h"

namespace lw::dataset {
namespace {

constexpr int kFirstPairs = 3;
constexpr int kLaterPairs = 9;
constexpr int kLaterPasses = 2;
constexpr std::ptrdiff_t kRetimed = 20;
/// What a lost machine or a Ctrl-C waits for at most.
constexpr size_t kBatchSize = 32;
/// Many points may give one schedule.
constexpr int64_t kDrawsPerProgram = 20;

/// Further digits are noise, and do not compress.
double rounded(double speedup) { return std::stod(fmt::format("{:.4g}", speedup)); }

}  // namespace

TaskSampler::TaskSampler(const ListedTask& task, const Target& target, int64_t programs, Split split,
                         std::uint64_t seed)
    : problem_{.variants = task.variants, .isa = target.name(), .threads = target.threads},
      survey_{.task = task.key(),
              .target = target,
              .compiler = std::string(records::compiler_version()),
              .seed = seed},
      is_held_out_(split == Split::HeldOut) {
  survey_.cold_weights = problem_.cold_weights = std::ranges::any_of(
      task.uses, [&](const Use& use) { return tuning::are_cold(use.weight_bytes, target); });
  Task parsed;
  std::vector<std::vector<rules::DerivedSketch>> sketches;
  sketches.reserve(task.variants.size());
  for (const std::string& text : task.variants)
    sketches.push_back(
        rules::derive_sketches(parsed.variants.emplace_back(lang::parse_computation(text)), target));
  const search::TaskSpace space(std::move(sketches));
  survey_.reference =
      space.candidate_at(space.suggested(space.first_sketch_of(rules::default_variant(parsed, target))));

  std::set<measure::Candidate> drawn;
  const auto add = [&](const search::TaskSpace::Point& point) {
    const auto [candidate, is_new] = drawn.insert(space.candidate_at(point));
    if (!is_new) return;
    queued_.push_back(survey_.programs.size());
    survey_.programs.push_back({*candidate});
    attempts_.push_back(0);
  };
  for (size_t sketch = 0;
       split == Split::Training && sketch < space.sketches() && 4 * std::ssize(drawn) < programs; ++sketch)
    add(space.suggested(sketch));
  survey_.suggested = std::ssize(drawn);
  std::seed_seq seeds{seed, std::uint64_t{std::stoul(survey_.task.substr(24), nullptr, 16)}};
  std::mt19937_64 random(seeds);
  search::History history(space);
  for (int64_t draws = 0; std::ssize(drawn) < programs && draws / kDrawsPerProgram < programs; ++draws) {
    const std::optional<search::TaskSpace::Point> point = history.sample(random);
    if (!point) break;
    history.visit(*point);
    add(*point);
  }
}

std::optional<measure::Batch> TaskSampler::next_batch() {
  if (queued_.empty()) std::ranges::copy(due_again(), std::back_inserter(queued_));
  if (queued_.empty()) return std::nullopt;
  measure::Batch batch{.problem = problem_,
                       .incumbent = survey_.reference,
                       .pairs = attempts_[queued_.front()] == 0 ? kFirstPairs : kLaterPairs};
  for (; !queued_.empty() && in_hand_.size() < kBatchSize; queued_.pop_front()) {
    in_hand_.push_back(queued_.front());
    batch.candidates.push_back(survey_.programs[queued_.front()].candidate);
  }
  return batch;
}

std::vector<size_t> TaskSampler::due_again() const {
  if (!is_held_out_) return {};
  const auto speedup = [&](size_t i) { return survey_.programs[i].speedup(); };
  std::vector<size_t> order(attempts_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return speedup(i) == 0; });
  std::ranges::stable_sort(order, std::greater(), speedup);
  const auto has_one_timing = [&](size_t i) { return attempts_[i] == 1; };
  if (std::ranges::all_of(order, has_one_timing))
    return {order.begin(), order.begin() + std::min(std::ssize(order), kRetimed)};
  std::vector<size_t> due;
  std::ranges::copy_if(order, std::back_inserter(due),
                       [&](size_t i) { return attempts_[i] > 1 && attempts_[i] <= kLaterPasses; });
  if (!due.empty()) return due;
  // No program may lead by one lucky timing.
  return {order.begin(), std::ranges::find_if_not(order, has_one_timing)};
}

void TaskSampler::take(const measure::Measurement& measurement) {
  TimedProgram& program = survey_.programs[in_hand_.front()];
  ++attempts_[in_hand_.front()];
  in_hand_.pop_front();
  if (measurement.timed()) {
    program.speedups.push_back(rounded(measurement.incumbent_seconds / measurement.seconds));
    reference_seconds_.push_back(measurement.incumbent_seconds);
  } else if (program.speedups.empty() || measurement.verdict != measure::Measurement::Verdict::TimedOut) {
    program.speedups.clear();
    program.failure = measurement.failure;
  }
}

std::optional<Survey> TaskSampler::finish() {
  if (reference_seconds_.empty()) return std::nullopt;
  survey_.reference_seconds = rounded(median(reference_seconds_));
  survey_.measured_at = std::time(nullptr);
  return std::move(survey_);
}

}  // namespace lw::dataset
