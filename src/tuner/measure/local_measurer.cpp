#include "tuner/measure/local_measurer.h"

#include <algorithm>
#include <span>
#include <utility>

#include "support/base/error.h"

namespace lw::measure {
namespace {

using Verdict = Measurement::Verdict;

/// Bounds the wait for a batch's first result.
constexpr std::ptrdiff_t kMostUpcoming = 31;

}  // namespace

LocalMeasurer::LocalMeasurer(const std::filesystem::path& worker_program, TimeLimits limits)
    : worker_(worker_program), limits_(limits) {}

void LocalMeasurer::submit(Batch batch) {
  if (batch.candidates.empty()) return;
  batches_.push_back(std::move(batch));
  if (batches_.size() == 1) start_trial();
}

std::optional<Measurement> LocalMeasurer::next(std::chrono::milliseconds wait) {
  const Clock::time_point give_up = Clock::now() + wait;
  while (!batches_.empty()) {
    // Only now, so that the caller's work on the last result takes no core from a timing.
    if (!in_trial_) start_trial();
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(std::min(give_up, deadline_) - Clock::now());
    // Reads before it looks at the clock: a caller that was suspended must not blame the worker.
    const std::optional<Message> message = worker_.receive(left);
    if (!message) {
      if (!worker_.has_ended() && Clock::now() < deadline_) break;
      if (phase_.blame == Phase::Blame::OneOfSeveral) {
        compiles_singly_ = true;
      } else if (phase_.blame == Phase::Blame::Candidate || !worker_.has_ended() ||
                 std::exchange(has_retried_, true)) {
        return abort_trial(worker_.has_ended() ? Verdict::Crashed : Verdict::TimedOut);
      }
      worker_.stop();
      in_trial_ = false;
      continue;
    }
    WorkerReport report = decode_report(*message);
    if (auto* measurement = std::get_if<Measurement>(&report)) return finish_trial(std::move(*measurement));
    enter(std::get<Phase>(std::move(report)));
  }
  return std::nullopt;
}

void LocalMeasurer::cancel() {
  if (!batches_.empty()) worker_.stop();
  batches_.clear();
  in_trial_ = false;
  has_retried_ = false;
  compiles_singly_ = false;
  position_ = 0;
}

void LocalMeasurer::start_trial() {
  const Batch& batch = batches_.front();
  const std::span later = std::span(batch.candidates).subspan(position_ + 1);
  const std::ptrdiff_t upcoming = compiles_singly_ ? 0 : std::min(std::ssize(later), kMostUpcoming);
  worker_.send(encode(Trial{.problem = batch.problem,
                            .incumbent = batch.incumbent,
                            .candidate = batch.candidates[position_],
                            .upcoming = {later.begin(), later.begin() + upcoming},
                            .limits = limits_,
                            .pairs = batch.pairs}));
  in_trial_ = true;
  enter({.activity = "starting", .allowed_seconds = limits_.compile_seconds});
}

void LocalMeasurer::enter(Phase phase) {
  phase_ = std::move(phase);
  const std::chrono::duration<double> allowed(phase_.allowed_seconds);
  deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(allowed);
}

Measurement LocalMeasurer::finish_trial(Measurement measurement) {
  Batch& batch = batches_.front();
  measurement.batch = batch.id;
  if (measurement.verdict == Verdict::Faster) batch.incumbent = batch.candidates[position_];
  if (++position_ == batch.candidates.size()) {
    batches_.pop_front();
    position_ = 0;
    compiles_singly_ = false;
  }
  in_trial_ = false;
  has_retried_ = false;
  return measurement;
}

Measurement LocalMeasurer::abort_trial(Verdict verdict) {
  const std::string ending = worker_.stop();
  compiles_singly_ = false;
  std::string failure =
      verdict == Verdict::Crashed
          ? fmt::format("crashed while {}: {}", phase_.activity, ending)
          : fmt::format("timed out after {:.1f} s while {}", phase_.allowed_seconds, phase_.activity);
  return finish_trial({.verdict = phase_.blame == Phase::Blame::Candidate ? verdict : Verdict::Unmeasurable,
                       .failure = std::move(failure)});
}

}  // namespace lw::measure
