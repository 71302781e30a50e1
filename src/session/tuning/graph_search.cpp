#include "session/tuning/graph_search.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/printer.h"
#include "session/engine/generated_inputs.h"
#include "session/tuning/network_check.h"
#include "session/tuning/samples.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/helper_thread.h"
#include "support/base/stopwatch.h"

namespace lw::tuning {
namespace {

constexpr double kLeastGainOfSite = 1.03;
constexpr double kLeastGainOfNetwork = 1.01;
/// The sites were picked for looking good, so the network must win nearly every one of many new rounds.
constexpr int kRoundsToConfirm = 12;
constexpr int kMostRoundsLost = 1;
constexpr double kSecondsToCompareSites = 0.3;

class GraphSearch {
 public:
  GraphSearch(const model::Model& model, const Options& options, engine::Compiler& compiler,
              const records::RecordStore& store, graph::Exceptions so_far)
      : best(std::move(so_far)),
        model_(model),
        options_(options),
        compiler_(compiler),
        store_(store),
        inputs_(engine::complete_inputs(model, options, {})),
        incumbent_(compiled(plan_with(best))) {
    interruptibly([&] { engine::bring_indices_into_range(model, incumbent_, {}, inputs_); });
  }

  void try_without(const std::string& pass) {
    best.try_emplace(pass);
    graph::Exceptions everywhere = best;
    for (const graph::Call& call : incumbent_->plan().calls)
      everywhere[pass].insert(call.nodes.begin(), call.nodes.end());
    everywhere[pass].erase("");
    const std::set<std::string> nodes = faster_sites(plan_with(everywhere));
    if (nodes.empty()) return;

    graph::Exceptions candidate = best;
    candidate[pass] = nodes;
    std::shared_ptr<const engine::Executable> executable = compiled(plan_with(candidate));
    const measure::PairedTimer timer =
        time_in_turns(bound(incumbent_), bound(executable), whole_time, kRoundsToConfirm, 0);
    const auto lost = std::ranges::count_if(timer.speedups(), [](double speedup) { return speedup <= 1; });
    if (lost > kMostRoundsLost || timer.incumbent_time() < kLeastGainOfNetwork * timer.candidate_time())
      return;
    best = std::move(candidate);
    incumbent_ = std::move(executable);
  }

  graph::Exceptions best;

 private:
  [[nodiscard]] model::ModelPlan plan_with(graph::Exceptions exceptions) const {
    return optimised_plan(
        *model_.with_decisions({.formats = model_.decisions().formats, .exceptions = std::move(exceptions)}),
        options_);
  }

  std::shared_ptr<const engine::Executable> compiled(model::ModelPlan plan) {
    engine::Choices choices = engine::choose_schedules(plan, store_, compiler_.target());
    return compiler_.compile(std::move(plan), std::move(choices));
  }

  [[nodiscard]] BoundRunner bound(std::shared_ptr<const engine::Executable> executable) const {
    return {std::move(executable), model_, inputs_};
  }

  /// The nodes that another plan computes faster.
  std::set<std::string> faster_sites(model::ModelPlan plan) {
    const Sites sites(incumbent_->plan(), plan.plan);
    std::vector<size_t> changed = ops::dimensions(0, sites.size());
    std::erase_if(changed, [&](size_t site) { return !sites.differs(site); });
    if (changed.empty()) return {};
    const measure::PairedTimer timer =
        time_in_turns(bound(incumbent_), bound(compiled(std::move(plan))),
                      std::bind_front(&Sites::times, &sites), kLeastRounds, kSecondsToCompareSites);
    std::set<std::string> nodes;
    double whole = 0;
    double saved = 0;
    for (size_t site = 0; site < sites.size(); ++site) whole += timer.incumbent_time(site);
    for (const size_t site : changed) {
      if (timer.incumbent_time(site) < kLeastGainOfSite * timer.candidate_time(site)) continue;
      nodes.insert(sites.nodes_of(site).begin(), sites.nodes_of(site).end());
      saved += timer.incumbent_time(site) - timer.candidate_time(site);
    }
    return whole >= kLeastGainOfNetwork * (whole - saved) ? nodes : std::set<std::string>();
  }

  const model::Model& model_;
  const Options& options_;
  engine::Compiler& compiler_;
  const records::RecordStore& store_;
  NamedArrays inputs_;
  std::shared_ptr<const engine::Executable> incumbent_;
};

}  // namespace

Sites::Sites(const graph::Plan& first, const graph::Plan& second) : nodes_(1) {
  // Site 0 is for the calls before any node. A call joins the sites of all its nodes.
  for (const graph::Plan* plan : {&first, &second}) {
    for (const graph::Call& call : plan->calls) {
      std::set<std::string> joined(call.nodes.begin(), call.nodes.end());
      joined.erase("");
      for (const std::string& node : call.nodes) {
        if (const auto site = site_by_node_.find(node); site != site_by_node_.end())
          joined.merge(std::exchange(nodes_[site->second], {}));
      }
      for (const std::string& node : joined) site_by_node_[node] = nodes_.size();
      nodes_.push_back(std::move(joined));
    }
  }
  const auto texts_in = [&](const graph::Plan& plan) {
    std::vector<std::string> of_tasks;
    of_tasks.reserve(plan.tasks.size());
    for (const graph::WeightedTask& task : plan.tasks)
      of_tasks.push_back(to_text(task.task.variants.front()));
    std::vector<std::string> texts(size());
    for (size_t call = 0; const size_t site : sites_of_calls(plan))
      texts[site] += of_tasks[plan.calls[call++].task];
    return texts;
  };
  std::ranges::transform(texts_in(first), texts_in(second), std::back_inserter(differs_),
                         std::not_equal_to());
}

std::vector<size_t> Sites::sites_of_calls(const graph::Plan& plan) const {
  std::vector<size_t> sites;
  sites.reserve(plan.calls.size());
  for (const graph::Call& call : plan.calls) {
    const auto named = std::ranges::find_if_not(call.nodes, &std::string::empty);
    const size_t before = sites.empty() ? 0 : sites.back();
    sites.push_back(named == call.nodes.end() ? before : site_by_node_.at(*named));
  }
  return sites;
}

std::vector<double> Sites::times(const graph::Plan& plan, std::span<const double> calls) const {
  // Never zero, since times are divided by each other.
  std::vector<double> sums(size(), std::numeric_limits<float>::min());
  for (size_t call = 0; const size_t site : sites_of_calls(plan)) sums[site] += calls[call++];
  return sums;
}

graph::Exceptions search_graph(const model::Model& model, const Options& options, engine::Compiler& compiler,
                               const records::RecordStore& store, graph::Exceptions so_far, double seconds) {
  GraphSearch search(model, options, compiler, store, std::move(so_far));
  const Stopwatch watch;
  for (const std::string_view pass : graph::kOptionalPasses) {
    if (watch.seconds() < seconds && !search.best.contains(std::string(pass)))
      search.try_without(std::string(pass));
  }
  return std::move(search.best);
}

}  // namespace lw::tuning
