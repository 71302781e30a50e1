#include "measure/local_measurer.h"

#include <algorithm>

#include "base/error.h"

namespace lw {

using Verdict = Measurement::Verdict;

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
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(std::min(give_up, deadline_) - Clock::now());
    // Reads before it looks at the clock: a caller that was suspended must not blame the worker.
    const std::optional<Message> message = worker_.receive(left);
    if (!message) {
      if (worker_.has_ended()) return abort_trial(Verdict::Crashed);
      if (Clock::now() >= deadline_) return abort_trial(Verdict::TimedOut);
      break;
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
  position_ = 0;
}

void LocalMeasurer::start_trial() {
  const Batch& batch = batches_.front();
  worker_.send(encode(Trial{batch.problem, batch.incumbent, batch.candidates[position_], limits_}));
  enter({.activity = "starting", .allowed_seconds = limits_.compile_seconds});
}

void LocalMeasurer::enter(Phase phase) {
  phase_ = std::move(phase);
  const std::chrono::duration<double> allowed(phase_.allowed_seconds);
  deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(allowed);
}

Measurement LocalMeasurer::finish_trial(Measurement measurement) {
  Batch& batch = batches_.front();
  if (measurement.verdict == Verdict::Faster) batch.incumbent = batch.candidates[position_];
  if (++position_ == batch.candidates.size()) {
    batches_.pop_front();
    position_ = 0;
  }
  // The worker compiles the next candidate while the caller stores this one.
  if (!batches_.empty()) start_trial();
  return measurement;
}

Measurement LocalMeasurer::abort_trial(Verdict verdict) {
  const std::string ending = worker_.stop();
  std::string failure =
      verdict == Verdict::Crashed
          ? fmt::format("crashed while {}: {}", phase_.activity, ending)
          : fmt::format("timed out after {:.1f} s while {}", phase_.allowed_seconds, phase_.activity);
  return finish_trial(
      {.verdict = phase_.blames_candidate ? verdict : Verdict::Unmeasurable, .failure = std::move(failure)});
}

}  // namespace lw
