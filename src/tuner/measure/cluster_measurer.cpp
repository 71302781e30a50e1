#include "tuner/measure/cluster_measurer.h"

#include <algorithm>

#include "tuner/measure/protocol.h"

namespace lw::measure {

using loopwright::internal::Outcome;

// A second batch waits at each machine, which then works on while the client thinks.
std::size_t ClusterMeasurer::capacity() const { return 2 * std::max<std::size_t>(cluster_->machines(), 1); }

void ClusterMeasurer::submit(Batch batch) {
  const std::int64_t id = batch.id;
  const std::size_t trials = batch.candidates.size();
  if (trials == 0) return;
  awaited_.insert(id);
  cluster_->submit(id, encode(std::move(batch)), trials);
}

std::optional<Measurement> ClusterMeasurer::next(std::chrono::milliseconds wait) {
  if (arrived_.empty()) {
    const auto job = cluster_->next(std::chrono::duration<double>(wait).count());
    if (!job || awaited_.erase(job->first) == 0) return std::nullopt;
    for (const auto& [verdict, seconds, incumbent_seconds, failure] : job->second) {
      arrived_.push_back(
          {static_cast<Measurement::Verdict>(verdict), seconds, incumbent_seconds, failure, job->first});
    }
  }
  Measurement first = std::move(arrived_.front());
  arrived_.pop_front();
  return first;
}

void ClusterMeasurer::cancel() {
  awaited_.clear();
  arrived_.clear();
}

std::vector<Outcome> run_job(const loopwright::internal::Message& job, Measurer& measurer) {
  Batch batch = decode_batch(job);
  const std::size_t trials = batch.candidates.size();
  measurer.cancel();
  measurer.submit(std::move(batch));
  std::vector<Outcome> outcomes;
  while (outcomes.size() < trials) {
    const std::optional<Measurement> result = measurer.next(std::chrono::seconds(1));
    if (!result) continue;
    const Outcome outcome(static_cast<int>(result->verdict), result->seconds, result->incumbent_seconds,
                          result->failure);
    // What is wrong with the task is wrong for every candidate.
    outcomes.resize(result->verdict == Measurement::Verdict::Unmeasurable ? trials : outcomes.size() + 1,
                    outcome);
  }
  measurer.cancel();
  return outcomes;
}

}  // namespace lw::measure
