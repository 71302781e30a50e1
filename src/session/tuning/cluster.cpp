#include "loopwright/internal/cluster.h"

#include "session/engine/compiler.h"
#include "session/model/precision.h"
#include "session/tuning/cost_model_file.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "support/base/stopwatch.h"
#include "support/base/worker_program.h"
#include "tuner/measure/cluster_measurer.h"
#include "tuner/measure/local_measurer.h"

namespace loopwright::internal {

std::pair<std::string, Message> describe_hardware(const std::string& target, int threads) {
  const lw::Target found = lw::model::tried(lw::find_target(target, threads));
  return {found.hardware(), lw::measure::encode(found)};
}

struct JobRunner::State {
  lw::measure::LocalMeasurer measurer{lw::worker_program()};
};

JobRunner::JobRunner() : state_(std::make_unique<State>()) {}
JobRunner::~JobRunner() = default;

std::vector<Outcome> JobRunner::run(const Message& job) {
  return lw::measure::run_job(job, state_->measurer);
}

namespace {

// This machine need not be able to run the code, so no model is compiled or checked whole.
TuneResult tune_remotely(const Cluster& cluster, const std::vector<std::filesystem::path>& models,
                         const Options& options, const TuneOptions& tuning) {
  if (!tuning.samples.empty())
    lw::fail(
        "a cluster runs no whole model, so choose the precision on one of its machines first. Then give the "
        "cluster the tolerance alone");
  const lw::Stopwatch watch;
  const lw::Target target = lw::engine::with_caps(lw::measure::decode_hardware(cluster.hardware), options);
  TuneResult result;
  std::vector<lw::model::ModelPlan> templates;
  std::vector<lw::search::TuningTask> tasks;
  size_t network = 0;
  for (const auto& model :
       lw::tuning::with_checked_shapes(lw::tuning::open_models(models, options), options)) {
    if (options.tolerance && !model->tuned_precision())
      result.warnings.emplace_back(
          "a model is tuned in f32, since it has no precision for this tolerance and this machine");
    lw::model::ModelPlan plan = lw::tuning::optimised_plan(*model, options);
    std::ranges::move(lw::tuning::tuning_tasks(plan, target, network++, result.warnings),
                      std::back_inserter(tasks));
    if (plan.has_template()) templates.push_back(std::move(plan));
  }

  std::unique_ptr<lw::cost::CostModel> cost_model =
      lw::tuning::open_cost_model(tuning.cost_model, target, tuning.seed);
  lw::records::RecordStore store(options.db, lw::records::RecordStore::Access::Write);
  lw::measure::ClusterMeasurer measurer(cluster);
  const lw::search::TuningSummary summary = lw::search::tune_tasks(tasks, target, measurer, store, tuning,
                                                                   models.size(), {}, std::move(cost_model));
  lw::tuning::add_summary(summary, result);
  result.latency_ms_before = summary.latency_ms_before;
  result.latency_ms_after = summary.latency_ms_after;
  for (const lw::model::ModelPlan& plan : templates)
    result.winners.push_back(lw::tuning::winner_of(plan, store, target));
  result.seconds = watch.seconds();
  return result;
}

}  // namespace

TuneResult tune_on(const Cluster& cluster, const std::vector<std::filesystem::path>& models,
                   const Options& options, const TuneOptions& tuning) {
  return lw::with_enough_stack([&] { return tune_remotely(cluster, models, options, tuning); });
}

}  // namespace loopwright::internal
