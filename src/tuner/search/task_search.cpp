#include "tuner/search/task_search.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "compiler/ir/printer.h"
#include "compiler/rules/variant_choice.h"
#include "support/base/stable_hash.h"
#include "tuner/records/withdrawal.h"
#include "tuner/search/stored.h"
#include "tuner/search/template.h"

namespace lw::search {
namespace {

/// A schedule that only seemed faster than the incumbent ranks just behind it.
constexpr double kRunnerUpShare = 0.999;
/// A template whose holes hardly matter may have any number of points for each schedule.
constexpr int kMaxDuplicates = 20000;

std::unique_ptr<TaskSpace> make_space(const Task& task, const std::optional<Sketch>& sketch,
                                      const Target& target, std::span<const rules::Rule> added) {
  std::vector<std::vector<rules::DerivedSketch>> sketches;
  sketches.reserve(task.variants.size());
  if (sketch) {
    sketches.emplace_back().push_back({*sketch, first_legal_point(task.variants.front(), *sketch, target)});
  } else {
    for (const Computation& variant : rules::allowed_variants(task, target))
      sketches.push_back(rules::derive_sketches(variant, target, added));
  }
  return std::make_unique<TaskSpace>(std::move(sketches));
}

std::int64_t microseconds_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

}  // namespace

Derivation::Derivation(const Task& task, const std::optional<Sketch>& sketch, const SearchContext& context)
    : space(make_space(task, sketch, context.target, context.added_rules)),
      default_variant(sketch ? 0 : rules::default_variant(task, context.target)),
      baseline(baseline_of(task.variants[default_variant], context.target, sketch)) {}

TaskSearch::TaskSearch(const Task& task, const std::optional<Sketch>& sketch, Derivation derivation,
                       bool cold_weights, const SearchContext& context, std::uint64_t seed)
    : store_(context.store),
      key_(record_key(task, context.target, sketch)),
      baseline_(std::move(derivation.baseline)),
      family_(stable_hash(family_text(task.variants.front()) + (sketch ? to_text(*sketch) : ""))),
      space_(std::move(derivation.space)),
      ranker_(std::make_unique<ModelRanker>(*space_, task.variants, context.target, cold_weights,
                                            context.method.cost_model ? context.learner : nullptr)),
      policy_(std::make_unique<Policy>(*space_, *ranker_, context.method, seed)) {
  for (const Computation& variant : task.variants) texts_.push_back(to_text(variant));
  texts_.front() = recorded_text(task, sketch);
  std::mt19937_64 random(seed);
  const size_t first = space_->first_sketch_of(derivation.default_variant);
  const TaskSpace::Point start =
      context.method.suggestions ? space_->suggested(first) : space_->sample(random);
  incumbent_ = space_->candidate_at(start);
  tried_.insert(incumbent_);
  observe(start, gain_);
  catch_up();
}

void TaskSearch::catch_up() {
  for (const records::Record& record : records::after_withdrawals(store_->since(key_, cursor_)))
    learn(record);
}

void TaskSearch::learn(const records::Record& record) {
  auto text = record.variant.empty() ? texts_.begin() : std::ranges::find(texts_, record.variant);
  if (text == texts_.end() && record.status == records::Record::Status::Accepted)
    text = std::ranges::find(texts_, migrated_text(record.variant), migrated_text);
  if (text == texts_.end()) return;
  const measure::Candidate candidate{static_cast<size_t>(text - texts_.begin()), record.schedule};
  const bool accepted = record.status == records::Record::Status::Accepted;
  if (accepted && !has_readable_schedule(record)) return;

  if (record.baseline != baseline_) {
    if (!accepted) return;
    FormerWinner& best = former_winners_[record.baseline];
    if (record.gain >= best.gain) best = {{candidate, record.holes}, record.gain};
    return;
  }
  tried_.insert(candidate);
  ++trials_since_gain_;
  // The first winner may be slower than a default that is over a cap.
  if (accepted && (!has_winner_ || record.gain >= gain_)) {
    has_winner_ = true;
    incumbent_ = candidate;
    gain_ = record.gain;
    trials_since_gain_ = 0;
  }
  if (const std::optional<TaskSpace::Point> point = space_->locate(candidate, record.holes)) {
    observe(*point, accepted ? record.gain : std::min(record.gain, kRunnerUpShare * gain_));
  }
}

void TaskSearch::observe(const TaskSpace::Point& point, double gain) {
  policy_->observe(point, gain);
  ranker_->observe(point, gain);
}

std::optional<Proposal> TaskSearch::next_proposal() {
  if (!former_winners_.empty()) return former_winners_.extract(former_winners_.begin()).mapped().proposal;
  const std::optional<TaskSpace::Point> point = policy_->propose();
  if (!point) return std::nullopt;
  return Proposal{space_->candidate_at(*point), space_->values_at(*point), space_->rules_of(point->sketch)};
}

std::vector<Proposal> TaskSearch::propose(std::int64_t count, Policy::Phase phase) {
  policy_->plan(count, phase);
  std::vector<Proposal> proposals;
  int repeats = 0;
  while (std::ssize(proposals) < count && repeats < kMaxDuplicates) {
    std::optional<Proposal> next = next_proposal();
    if (!next) break;
    if (tried_.insert(next->candidate).second) {
      proposals.push_back(std::move(*next));
    } else {
      ++repeats;
    }
  }
  return proposals;
}

records::Record TaskSearch::record(const Proposal& proposal, const measure::Measurement& measurement,
                                   double incumbent_gain) {
  records::Record record{.computation = texts_.front(),
                         .family = family_,
                         .variant = texts_[proposal.candidate.variant],
                         .schedule = proposal.candidate.schedule,
                         .holes = proposal.holes,
                         .target = key_.target,
                         .threads = key_.threads,
                         .compiler = std::string(records::compiler_version()),
                         .baseline = baseline_,
                         .status = records::Record::Status::Failed,
                         .failure = measurement.failure,
                         .measured_at = microseconds_now()};
  if (record.variant == record.computation) record.variant.clear();
  if (measurement.timed()) {
    const bool faster = measurement.verdict == measure::Measurement::Verdict::Faster;
    record.status = faster ? records::Record::Status::Accepted : records::Record::Status::Measured;
    record.seconds = measurement.seconds;
    record.incumbent_seconds = measurement.incumbent_seconds;
    record.gain = incumbent_gain * measurement.incumbent_seconds / measurement.seconds;
  }
  store_->add({&record, 1});
  catch_up();
  return record;
}

}  // namespace lw::search
