#include "frontend/graph/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "compiler/ir/printer.h"
#include "compiler/ir/typical_sizes.h"
#include "frontend/graph/arena.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/layout.h"
#include "frontend/graph/passes/commute_linear_nodes.h"
#include "frontend/graph/passes/concatenate_in_place.h"
#include "frontend/graph/passes/fold_scale_into_weights.h"
#include "frontend/graph/passes/fuse_consumers.h"
#include "frontend/graph/passes/fuse_horizontally.h"
#include "frontend/graph/passes/fuse_prologues.h"
#include "frontend/graph/passes/group_for_tiling.h"
#include "frontend/graph/passes/inline_widenings.h"
#include "frontend/graph/passes/lower_precision.h"
#include "frontend/graph/passes/multiply_in_integers.h"
#include "frontend/graph/passes/probe_layers.h"
#include "frontend/graph/passes/round_operands.h"
#include "frontend/graph/passes/scale_smaller_operand.h"
#include "frontend/graph/passes/sink_views.h"
#include "frontend/graph/sensitive_values.h"
#include "frontend/ops/variants.h"

namespace lw::graph {
namespace {

constexpr int64_t kMostStepsCounted = 1 << 20;

std::string task_name(const PlacedCall& call) {
  constexpr size_t kMostOperatorsNamed = 4;
  std::vector<std::string> operators;
  operators.reserve(call.origins.size());
  for (const Origin& origin : call.origins) operators.push_back(origin.op);
  if (operators.size() > kMostOperatorsNamed) {
    operators.resize(kMostOperatorsNamed - 1);
    operators.push_back(fmt::format("{} more", call.origins.size() - operators.size()));
  }
  // A side output comes first, and says more about the work.
  const Symbol output = std::ranges::find(call.computation.tensors, Role::Output, &Tensor::role)->name;
  std::vector<std::string> shape;
  for (const Axis& axis : call.computation.producer(output)->axes)
    shape.push_back(fmt::format("{}{}", axis.bound ? "~" : "", to_text(typical_of(axis.size()))));
  return fmt::format("{} {}{}", fmt::join(operators, "+"), fmt::join(shape, "x"),
                     shape.empty() ? "scalar" : "");
}

/// Calls whose computations print alike under canonical names share a task. It has variants unless one of its
/// calls gives a value that must be computed `as_written`.
void extract_tasks(const std::vector<PlacedCall>& calls, const std::vector<bool>& as_written,
                   ops::Splitting splitting, Plan& plan) {
  std::unordered_map<std::string, size_t> tasks;
  std::unordered_map<std::string, int> name_uses;
  for (const PlacedCall& placed : calls) {
    Computation computation = with_canonical_names(placed.computation);
    const auto [entry, is_new] = tasks.emplace(to_text(computation), plan.tasks.size());
    if (is_new) {
      validate(computation);
      std::string name = task_name(placed);
      if (const int uses = ++name_uses[name]; uses > 1) name += fmt::format(" ({})", uses);
      const bool is_tolerant = !placed.origins.empty() && placed.origins.back() == origin_of_rounding();
      plan.tasks.push_back(
          {(is_tolerant ? ops::with_all_variants : ops::with_variants)(std::move(computation), splitting),
           std::move(name)});
    }
    // An error would build up from step to step.
    if ((placed.value && as_written[*placed.value]) || placed.steps != 1)
      plan.tasks[entry->second].task.variants.resize(1);
    plan.tasks[entry->second].weight += static_cast<int>(
        std::clamp<int64_t>(typical_of(placed.steps).value().integer(), 1, kMostStepsCounted));
    Call call{
        .task = entry->second, .operands = placed.operands, .result = placed.result, .steps = placed.steps};
    for (const Origin& origin : placed.origins) call.nodes.push_back(origin.name);
    plan.calls.push_back(std::move(call));
  }
}

/// Turns the operands' buffer numbers into offsets in one arena.
void plan_memory(const std::vector<size_t>& buffer_bytes, Plan& plan) {
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(buffer_bytes.size());
  for (const size_t bytes : buffer_bytes) lifetimes.push_back({bytes, plan.calls.size(), 0});
  for (size_t call = 0; call < plan.calls.size(); ++call) {
    for (const Operand& operand : plan.calls[call].operands) {
      if (operand.space != Operand::Space::Arena) continue;
      Lifetime& lifetime = lifetimes[operand.index];
      lifetime.first_call = std::min(lifetime.first_call, call);
      lifetime.last_call = call;
    }
  }
  const Arena arena =
      pack_arena(lifetimes, kArenaAlignment, plan.has_room ? Overlap::AtStart : Overlap::InMiddle);
  for (Call& call : plan.calls) {
    for (Operand& operand : call.operands) {
      if (operand.space != Operand::Space::Arena) continue;
      operand = {Operand::Space::Arena, 0, arena.offsets[operand.index] + operand.offset, operand.step};
    }
  }
  plan.arena_bytes = arena.bytes;
}

}  // namespace

Plan make_plan(Graph graph, PlanMode mode, Precision precision, const Decisions& decisions) {
  std::vector<Node> nodes = live_nodes(graph, graph.nodes());
  // Each pass is a file in passes/, which opens with an example.
  if (precision == Precision::BF16) nodes = live_nodes(graph, round_operands(graph, nodes));
  if (!decisions.probed.empty()) nodes = probe_layers(graph, std::move(nodes), decisions.probed);
  // Rounding within a tolerance decides nothing, so it must not cost the layers before it their variants.
  std::vector<bool> may_be_sensitive;
  if (!decisions.formats.empty()) {
    may_be_sensitive = sensitive_values(graph, nodes);
    nodes = live_nodes(graph, lower_precision(graph, std::move(nodes), decisions.formats));
    may_be_sensitive.resize(graph.values().size(), false);
  }
  if (mode == PlanMode::Optimised) {
    nodes = live_nodes(graph, inline_widenings(graph, std::move(nodes)));
    for (Node& node : nodes) multiply_in_integers(graph, node);
    nodes = scale_smaller_operand(graph, nodes);
    nodes = live_nodes(graph, sink_views(graph, nodes));
    nodes = commute_linear_nodes(graph, std::move(nodes), decisions.scope_of("commute_linear_nodes"));
    nodes = concatenate_in_place(graph, std::move(nodes), decisions.scope_of("concatenate_in_place"));
    nodes = fuse_consumers(graph, nodes);
    // After fusion, which brings a contraction and its scales into one computation.
    for (Node& node : nodes | std::views::filter(decisions.scope_of("fold_scale_into_weights")))
      fold_scale_into_weights(graph, node);
    // After fusion too, so that it takes only the pointwise nodes that no producer would have.
    nodes = fuse_prologues(graph, std::move(nodes), decisions.scope_of("fuse_prologues"));
    nodes = fuse_horizontally(graph, nodes, decisions.scope_of("fuse_horizontally"));
    nodes = group_for_tiling(graph, nodes, decisions.scope_of("group_for_tiling"));
  }
  const MayChange may_be_channels_last = decisions.scope_of("channels_last");
  for (Node& node : nodes) {
    if (node.preference == Preference::ChannelsLast && !may_be_channels_last(node))
      node.preference = Preference::RowMajor;
  }
  Placement placement = lay_out(graph, nodes, mode);
  Plan plan{.constants = std::move(placement.constants),
            .has_room =
                std::ranges::any_of(graph.values(), [](const Value& value) { return !value.open.empty(); })};
  std::vector<bool> as_written(graph.values().size(), true);
  if (mode == PlanMode::Optimised) {
    as_written = sensitive_values(graph, nodes);
    for (ValueId id = 0; id < may_be_sensitive.size(); ++id)
      as_written[id] = as_written[id] && may_be_sensitive[id];
  }
  extract_tasks(placement.calls, as_written, splitting_for(precision), plan);
  plan_memory(placement.buffer_bytes, plan);
  return plan;
}

void write_out_steps(Plan& plan) {
  for (Call& call : std::exchange(plan.calls, {})) {
    for (int64_t left = std::exchange(call.steps, 1).value().integer(); left > 0; --left) {
      plan.calls.push_back(call);
      for (Operand& operand : call.operands) operand.offset += operand.step;
    }
  }
}

}  // namespace lw::graph
