#include "loopwright/internal/cluster.h"

#include "base/error.h"
#include "base/helper_thread.h"
#include "base/worker_program.h"
#include "measure/cluster_measurer.h"
#include "measure/local_measurer.h"
#include "session/bench.h"
#include "session/compiler.h"
#include "session/cost_model_file.h"
#include "session/tuning_tasks.h"

namespace loopwright::internal {

std::pair<std::string, Message> describe_hardware(const std::string& target, int threads) {
  const lw::Target found = lw::find_target(target, threads);
  return {found.hardware(), lw::encode(found)};
}

struct JobRunner::State {
  lw::LocalMeasurer measurer{lw::worker_program()};
};

JobRunner::JobRunner() : state_(std::make_unique<State>()) {}
JobRunner::~JobRunner() = default;

std::vector<Outcome> JobRunner::run(const Message& job) { return lw::run_job(job, state_->measurer); }

namespace {

// This machine need not be able to run the code, so no model is compiled or checked whole.
TuneResult tune_remotely(const Cluster& cluster, const std::vector<std::filesystem::path>& models,
                         const Options& options, const TuneOptions& tuning) {
  const lw::Stopwatch watch;
  const lw::Target target = lw::with_caps(lw::decode_hardware(cluster.hardware), options);
  TuneResult result;
  std::vector<lw::ModelPlan> templates;
  std::vector<lw::TuningTask> tasks;
  size_t network = 0;
  for (const auto& model : lw::with_checked_shapes(lw::open_models(models, options), options)) {
    lw::ModelPlan plan = lw::optimised_plan(*model, options);
    std::ranges::move(lw::tuning_tasks(plan, target, network++, result.warnings), std::back_inserter(tasks));
    if (plan.has_template()) templates.push_back(std::move(plan));
  }

  std::unique_ptr<lw::CostModel> cost_model = lw::open_cost_model(tuning.cost_model, target, tuning.seed);
  lw::RecordStore store(options.db, lw::RecordStore::Access::Write);
  lw::ClusterMeasurer measurer(cluster);
  const lw::TuningSummary summary =
      lw::tune_tasks(tasks, target, measurer, store, tuning, models.size(), {}, std::move(cost_model));
  lw::add_summary(summary, result);
  result.latency_ms_before = summary.latency_ms_before;
  result.latency_ms_after = summary.latency_ms_after;
  for (const lw::ModelPlan& plan : templates) result.winners.push_back(lw::winner_of(plan, store, target));
  result.seconds = watch.seconds();
  return result;
}

}  // namespace

TuneResult tune_on(const Cluster& cluster, const std::vector<std::filesystem::path>& models,
                   const Options& options, const TuneOptions& tuning) {
  return lw::with_enough_stack([&] { return tune_remotely(cluster, models, options, tuning); });
}

}  // namespace loopwright::internal
