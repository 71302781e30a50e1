#include "tuner/measure/trial_runner.h"

#include <algorithm>
#include <limits>

#include "frontend/lang/parse.h"
#include "support/base/error.h"
#include "support/base/first_line.h"
#include "tuner/measure/caps.h"
#include "tuner/measure/effort.h"
#include "tuner/measure/inputs.h"
#include "tuner/measure/machine_state.h"
#include "tuner/measure/race.h"
#include "tuner/measure/reference.h"

namespace lw::measure {
namespace {

using Verdict = Measurement::Verdict;

/// More than any unscheduled loop takes for a point.
constexpr double kSecondsPerPoint = 2e-7;
/// A candidate that takes this many times as long as the incumbent, beyond the fixed limit, has hung.
constexpr double kHangFactor = 10;
/// Several times the rounds of the longest race.
constexpr double kRaceAllowance = 200;
/// The slack covers cold code and data, or else a time slice lost to another process.
constexpr double kHopelessFactor = 2;
constexpr double kHopelessFactorWithoutRace = 8;
/// Whoever asks for more wants them all, whatever one run suggests.
constexpr int kFewPairs = 3;
constexpr double kColdSlackSeconds = 5e-4;
constexpr double kPreemptedSlackSeconds = 5e-3;

Target with_caps(Target target, const Problem& problem) {
  target.max_scratch_bytes = problem.max_scratch_bytes;
  target.max_code_bytes = problem.max_code_bytes;
  return target;
}

Measurement refusal_for(std::string_view cause) {
  return {.verdict = Verdict::Refused, .failure = fmt::format("cannot be built: {}", first_line(cause))};
}

/// Throws Error for a kernel that is over one of the target's caps.
codegen::AnyKernel compile(const lower::Program& program, const Target& target) {
  if (target.gpu) return codegen::GpuKernel(program, target);
  if (const auto broken = broken_scratch_cap(program.signature, target)) fail("it {}", *broken);
  codegen::Kernel kernel(program, target);
  if (const auto broken = broken_cap(kernel, target)) fail("it {}", *broken);
  return kernel;
}

std::vector<Computation> parse_variants(const Problem& problem) {
  std::vector<Computation> variants;
  variants.reserve(problem.variants.size());
  for (const std::string& text : problem.variants) variants.push_back(lang::parse_computation(text));
  invariant(!variants.empty(), "a task has a variant");
  return variants;
}

}  // namespace

TrialRunner::TrialRunner(const Trial& first, const WorkerServices& services)
    : services_(&services),
      problem_(first.problem),
      limits_(first.limits),
      target_(find_target(problem_.isa, problem_.threads)),
      capped_target_(with_caps(target_, problem_)),
      variants_(parse_variants(problem_)),
      bench_(set_up(first.incumbent)) {}

Measurement TrialRunner::measure(const Trial& trial) {
  if (trial.incumbent != bench_.incumbent) replace_incumbent(trial.incumbent);
  if (trial.candidate == trial.incumbent) return time_incumbent();

  if (!built_.contains(trial.candidate)) build_ahead(trial);
  const Built built = std::move(built_.extract(trial.candidate).mapped());
  if (first_form(trial, trial.candidate) == Form::Whole) return challenge(trial, built);

  if (const std::optional<Measurement> loss = screen(trial, built)) return *loss;
  announce_candidate("compiling", limits_.compile_seconds);
  return challenge(trial, try_to_build(trial.candidate, Form::Whole));
}

TrialRunner::Form TrialRunner::first_form(const Trial& trial, const Candidate& candidate) const {
  const bool is_capped = problem_.max_scratch_bytes || problem_.max_code_bytes;
  return candidate.variant == 0 || trial.pairs > 0 || is_capped ? Form::Whole : Form::Unguarded;
}

codegen::AnyKernel TrialRunner::build(const Candidate& candidate, const Target& target, Form form) const {
  const Computation& variant = variants_.at(candidate.variant);
  return compile(services_->lower(form == Form::Whole ? variants_.front() : variant, variant,
                                  lang::parse_schedule(candidate.schedule), target),
                 target);
}

TrialRunner::Built TrialRunner::try_to_build(const Candidate& candidate, Form form) const {
  try {
    return build(candidate, capped_target_, form);
  } catch (const std::exception& error) {
    return error.what();
  }
}

void TrialRunner::build_ahead(const Trial& trial) {
  services_->announce(
      {.activity = "compiling",
       .allowed_seconds = limits_.compile_seconds,
       .blame = trial.upcoming.empty() ? Phase::Blame::Candidate : Phase::Blame::OneOfSeveral});
  std::vector<Candidate> candidates{trial.candidate};
  candidates.insert(candidates.end(), trial.upcoming.begin(), trial.upcoming.end());
  std::vector<Built> results(candidates.size(), std::string());
  parallel_for(services_->pool(lw_available_cores()), std::ssize(candidates), [&](int64_t job) {
    results[job] = try_to_build(candidates[job], first_form(trial, candidates[job]));
  });
  built_.clear();
  for (size_t job = 0; job < results.size(); ++job) built_.emplace(candidates[job], std::move(results[job]));
}

void TrialRunner::announce_preparation(std::string activity) const {
  services_->announce(
      {.activity = std::move(activity),
       .allowed_seconds = limits_.compile_seconds + (kSecondsPerPoint * points_in(variants_.front()))});
}

void TrialRunner::announce_candidate(std::string activity, double allowed_seconds) const {
  services_->announce({.activity = std::move(activity),
                       .allowed_seconds = allowed_seconds,
                       .blame = Phase::Blame::Candidate});
}

std::unique_ptr<Harness> TrialRunner::make_harness(std::vector<Array> arguments) const {
  const Computation& computation = variants_.front();
  if (target_.gpu)
    return make_device_harness(computation, std::move(arguments), target_, problem_.cold_weights,
                               services_->abandon);
  return make_host_harness(computation, std::move(arguments), services_->pool(target_.threads),
                           problem_.cold_weights, problem_.produced_inputs);
}

// Takes the first kind of data that gives finite results, or else the one that comes closest.
TrialRunner::Bench TrialRunner::set_up(const Candidate& incumbent) const {
  announce_preparation("compiling the incumbent");
  const codegen::AnyKernel kernel = build(incumbent, target_);
  const Computation& computation = variants_.front();
  std::optional<Bench> best;
  std::string refusal;
  for (const DataKind kind : kDataKinds) {
    announce_preparation("running the incumbent");
    std::unique_ptr<Harness> harness = make_harness(generate_arguments(computation, kind));
    try {
      std::unique_ptr<LoadedKernel> loaded = harness->load(kernel);
      const double seconds = loaded->run_afresh();
      Answer answer(computation, harness->arguments());
      if (best && best->answer.non_finite() <= answer.non_finite()) continue;
      best = Bench{std::move(harness), std::move(answer), incumbent, std::move(loaded), seconds};
      if (best->answer.non_finite() == 0) break;
    } catch (const Error& error) {
      refusal = error.what();
    }
  }
  if (!best) fail("no generated data suits the task: {}", refusal);
  return std::move(*best);
}

void TrialRunner::replace_incumbent(const Candidate& incumbent) {
  announce_preparation("changing the incumbent");
  bench_.incumbent_kernel = bench_.harness->load(build(incumbent, target_));
  bench_.incumbent_seconds = bench_.incumbent_kernel->run_afresh();
  bench_.incumbent = incumbent;
  bench_.unguarded_incumbent.reset();
}

void TrialRunner::consult_reference() {
  if (has_reference_) return;
  announce_preparation("computing the reference");
  const Computation& computation = variants_.front();
  Harness& harness = *bench_.harness;
  const Schedule schedule = reference_schedule(computation, target_);
  harness.load(compile(services_->lower(computation, computation, schedule, target_), target_))->run_afresh();
  bench_.answer = Answer(computation, harness.arguments());
  if (const auto difference = bench_.answer.spot_check(computation, harness.arguments())) {
    fail("the unscheduled computation differs from the interpreter: {}", *difference);
  }
  bench_.incumbent_kernel->run_afresh();
  if (const auto difference = bench_.answer.first_difference(harness.arguments())) {
    fail("the incumbent differs from the unscheduled computation: {}", *difference);
  }
  has_reference_ = true;
}

Measurement TrialRunner::time_incumbent() {
  constexpr int kSamples = 3;
  double seconds = std::numeric_limits<double>::infinity();
  for (int sample = 0; sample < kSamples; ++sample) {
    announce_preparation("timing the incumbent");
    seconds = std::min(seconds, bench_.incumbent_kernel->time());
  }
  bench_.incumbent_seconds = seconds;
  return {.verdict = Verdict::NotFaster, .seconds = seconds, .incumbent_seconds = seconds};
}

std::optional<Measurement> TrialRunner::screen(const Trial& trial, const Built& unguarded) {
  const bool shares_guard = trial.candidate.variant == bench_.incumbent.variant;
  if (shares_guard && !bench_.unguarded_incumbent) {
    announce_preparation("compiling the incumbent");
    bench_.unguarded_incumbent = bench_.harness->load(build(bench_.incumbent, target_, Form::Unguarded));
  }
  const Measurement result =
      contest(trial, unguarded, shares_guard ? *bench_.unguarded_incumbent : *bench_.incumbent_kernel);
  // The guard may be just what keeps the answer right.
  const bool goes_on = result.verdict == Verdict::Faster || (result.verdict == Verdict::Wrong && is_sound_);
  return goes_on ? std::nullopt : std::optional(result);
}

Measurement TrialRunner::challenge(const Trial& trial, const Built& built) {
  Measurement result = contest(trial, built, *bench_.incumbent_kernel);
  if (result.verdict != Verdict::Faster) return result;

  // A winner is checked whole: against the reference, and with weights that it has packed itself.
  consult_reference();
  announce_candidate("preparing its constants", limits_.compile_seconds);
  std::unique_ptr<LoadedKernel> loaded = bench_.harness->load(std::get<codegen::AnyKernel>(built));
  double seconds = 0;
  if (const std::optional<std::string> difference = check(*loaded, seconds)) return reject(*difference);
  bench_.incumbent = trial.candidate;
  bench_.incumbent_kernel = std::move(loaded);
  bench_.unguarded_incumbent.reset();
  bench_.incumbent_seconds = result.seconds;
  return result;
}

Measurement TrialRunner::contest(const Trial& trial, const Built& built, LoadedKernel& rival) {
  if (const auto* cause = std::get_if<std::string>(&built)) return refusal_for(*cause);
  announce_candidate("preparing its constants", limits_.compile_seconds);
  std::unique_ptr<LoadedKernel> loaded;
  try {
    const auto& kernel = std::get<codegen::AnyKernel>(built);
    // Sharing the incumbent's packed weights saves time, and takes their addresses out of the comparison.
    const bool packs_alike =
        trial.candidate.variant == bench_.incumbent.variant &&
        codegen::signature_of(kernel).prepared_key == codegen::signature_of(rival.kernel()).prepared_key;
    loaded = packs_alike ? rival.lend_to(kernel) : bench_.harness->load(kernel);
  } catch (const std::exception& error) {
    return refusal_for(error.what());
  }

  double seconds = 0;
  const long preempted = preemptions();
  std::optional<std::string> difference = check(*loaded, seconds);
  if (difference && !has_reference_) {
    consult_reference();
    difference = check(*loaded, seconds);
  }
  if (difference) return reject(*difference);
  const bool wins_by_default = broken_cap(bench_.incumbent_kernel->kernel(), capped_target_).has_value();
  const double slack = preemptions() == preempted ? kColdSlackSeconds : kPreemptedSlackSeconds;
  const double hopeless = trial.pairs == 0 ? kHopelessFactor : kHopelessFactorWithoutRace;
  const bool may_cut_short = !wins_by_default && trial.pairs <= kFewPairs;
  const bool seems_slow = may_cut_short && seconds > kHopelessFactor * bench_.incumbent_seconds;
  if (may_cut_short && seconds > (hopeless * bench_.incumbent_seconds) + slack) {
    return {.verdict = Verdict::NotFaster, .seconds = seconds, .incumbent_seconds = bench_.incumbent_seconds};
  }

  announce_candidate("being timed",
                     limits_.compile_seconds + (kRaceAllowance * (seconds + bench_.incumbent_seconds)));
  const TimedRun theirs = [&] { return rival.time(); };
  const TimedRun own = [&] { return loaded->time(); };
  Measurement result =
      trial.pairs == 0 ? race(theirs, own) : time_pairs(theirs, own, trial.pairs, seems_slow);
  bench_.incumbent_seconds = result.incumbent_seconds;
  if (wins_by_default) result.verdict = Verdict::Faster;
  return result;
}

std::optional<std::string> TrialRunner::check(LoadedKernel& loaded, double& seconds) {
  announce_candidate("running", limits_.run_seconds + (kHangFactor * bench_.incumbent_seconds));
  try {
    seconds = loaded.run_afresh();
  } catch (const Error& error) {
    return error.what();
  }
  return bench_.answer.first_difference(bench_.harness->arguments());
}

// A wrong candidate may have written where it should not. If so the incumbent is now wrong too.
Measurement TrialRunner::reject(const std::string& difference) {
  double seconds = 0;
  is_sound_ = !check(*bench_.incumbent_kernel, seconds);
  return {.verdict = Verdict::Wrong, .failure = "wrong answer: " + difference};
}

}  // namespace lw::measure
