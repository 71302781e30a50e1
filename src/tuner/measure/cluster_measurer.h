#pragma once

#include <deque>
#include <set>

#include "loopwright/internal/cluster.h"
#include "tuner/measure/measurer.h"

namespace lw::measure {

/// Has each batch measured, whole, by one machine of a cluster.
class ClusterMeasurer final : public Measurer {
 public:
  /// `cluster` outlives it.
  explicit ClusterMeasurer(const loopwright::internal::Cluster& cluster) : cluster_(&cluster) {}

  [[nodiscard]] std::size_t capacity() const override;
  void submit(Batch batch) override;
  std::optional<Measurement> next(std::chrono::milliseconds wait) override;
  void cancel() override;

 private:
  const loopwright::internal::Cluster* cluster_;
  std::set<std::int64_t> awaited_;
  std::deque<Measurement> arrived_;
};

/// A machine's side of that: an outcome for each candidate of the job.
std::vector<loopwright::internal::Outcome> run_job(const loopwright::internal::Message& job,
                                                   Measurer& measurer);

}  // namespace lw::measure
