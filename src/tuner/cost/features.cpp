#include "tuner/cost/features.h"

#include <algorithm>

#include "compiler/cycles/device_model.h"
#include "tuner/cost/features/groups.h"

namespace lw::cost {
namespace {

/// Of the shorter of computing and moving data, the share that the longer does not hide.
constexpr double kExposedShare = 0.3;

/// A rough count, which gives the model a start that holds for every task.
struct Estimate {
  double cycles = 0;
  double ideal_cycles = 0;
  double memory_cycles = 0;
  double scratch_bytes = 0;
};

/// Nearly the same for all the schedules of a task, so that efficiency ranks them as cycles do.
double ideal_cycles_on(const Gpu& gpu, const Statement& statement, bool is_last) {
  const double points = statement.is_root ? points_of(statement.block->stage.all_axes()) : 0;
  return (points / (cycles::kLanesOfMultiprocessor * static_cast<double>(gpu.multiprocessors))) +
         (is_last ? cycles::kLaunchCycles : 0);
}

Estimate add_statement(Row& row, std::span<const Statement> statements, size_t position, const Target& target,
                       bool cold_weights) {
  const Statement& statement = statements[position];
  add_arithmetic(row, statement);
  add_annotations(row, statement, target.gpu.has_value());
  add_buffers(row, statement);
  add_intensity(row, statement);
  add_allocation(row, statement);
  add_nest(row, statement);
  const TileCycles tile = add_tile(row, statement, target);
  const double memory = add_caches(row, statement, target, cold_weights);
  const double cycles = std::max(tile.expected, memory) + (kExposedShare * std::min(tile.expected, memory));
  add_order(row, statement);
  const ThreadUse threads = add_threads(row, statement, target, cycles);
  const double device_cycles = add_device(row, statements, position, target.gpu);
  if (target.gpu)
    return {.cycles = device_cycles,
            .ideal_cycles = ideal_cycles_on(*target.gpu, statement, position + 1 == statements.size())};
  return {.cycles = (cycles / threads.speedup) + threads.overhead_cycles,
          .ideal_cycles = tile.ideal / target.threads,
          .memory_cycles = memory / threads.speedup,
          .scratch_bytes = statement.is_scratch ? statement.stored_bytes : 0};
}

/// A statement's part in its program, without which a sum of scores could not tell what matters.
void add_program(Row& row, const Estimate& own, const Estimate& whole, size_t statements) {
  row.group("program");
  row.plain("statements", static_cast<double>(statements));
  row.size("cycles", whole.cycles);
  row.size("scratch_bytes", whole.scratch_bytes);
  row.plain("efficiency", whole.ideal_cycles / whole.cycles);
  row.size("own_cycles", own.cycles);
  row.plain("own_efficiency", own.ideal_cycles / own.cycles);
  row.plain("own_share", own.cycles / whole.cycles);
  row.plain("own_contribution", own.ideal_cycles / whole.cycles);
  row.plain("own_memory_share", own.memory_cycles / own.cycles);
}

std::vector<std::string> name_features() {
  Computation computation;
  computation.add_map("one", {}, constant(DType::F32, 1), Role::Output);
  const LoopTree tree(computation);
  std::vector<float> values;
  std::vector<std::string> names;
  Row row(values, &names);
  const Estimate estimate = add_statement(row, statements_of(tree), 0, Target(), false);
  add_program(row, estimate, estimate, 1);
  add_graph(row, tree);
  return names;
}

}  // namespace

std::size_t Features::statements() const { return rows.size() / feature_names().size(); }

std::span<const std::string> feature_names() {
  static const std::vector<std::string> names = name_features();
  return names;
}

Features extract_features(const LoopTree& tree, const Target& target, bool cold_weights) {
  const std::vector<Statement> statements = statements_of(tree);
  const size_t width = feature_names().size();
  std::vector<std::vector<float>> rows(statements.size());
  std::vector<Estimate> estimates;
  Estimate whole;
  for (size_t i = 0; i < statements.size(); ++i) {
    rows[i].reserve(width);
    Row row(rows[i]);
    const Estimate& own = estimates.emplace_back(add_statement(row, statements, i, target, cold_weights));
    whole.cycles += own.cycles;
    whole.ideal_cycles += own.ideal_cycles;
    whole.scratch_bytes += own.scratch_bytes;
  }
  std::vector<float> graph;
  Row graph_row(graph);
  add_graph(graph_row, tree);
  Features features;
  features.rows.reserve(statements.size() * width);
  for (size_t i = 0; i < statements.size(); ++i) {
    features.rows.insert(features.rows.end(), rows[i].begin(), rows[i].end());
    Row row(features.rows);
    add_program(row, estimates[i], whole, statements.size());
    features.rows.insert(features.rows.end(), graph.begin(), graph.end());
  }
  return features;
}

}  // namespace lw::cost
