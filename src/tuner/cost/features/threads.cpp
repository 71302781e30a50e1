#include <algorithm>

#include "tuner/cost/features/groups.h"

namespace lw::cost {
namespace {

// With more chunks than this, how they fall hardly matters.
constexpr double kMaxDealtChunks = 256;

/// The parallel loops that share out their iterations: the outermost, and those directly inside it.
std::span<const Level> parallel_levels(std::span<const Level> levels) {
  const auto is_parallel = [](const Level& level) { return level.loop->kind == LoopKind::Parallel; };
  const auto first = std::ranges::find_if(levels, is_parallel);
  return {first, std::find_if_not(first, levels.end(), is_parallel)};
}

/// The work of all chunks over that of the busiest thread, if each chunk goes to the first that is free.
double speedup_of(std::span<const Level> parallel, double chunks, int threads) {
  if (chunks > kMaxDealtChunks) return chunks / std::ceil(chunks / threads);
  std::vector<double> busy(threads);
  double total = 0;
  for (int64_t chunk = 0; chunk < static_cast<int64_t>(chunks); ++chunk) {
    double work = 1;
    int64_t rest = chunk;
    for (auto level = parallel.rbegin(); level != parallel.rend(); ++level) {
      if (rest % level->loop->extent == level->loop->extent - 1) work *= level->last_weight;
      rest /= level->loop->extent;
    }
    *std::ranges::min_element(busy) += work;
    total += work;
  }
  return total / std::ranges::max(busy);
}

}  // namespace

ThreadUse add_threads(Row& row, const Statement& statement, const Target& target, double cycles) {
  const std::span<const Level> parallel = parallel_levels(statement.levels);
  const auto depth = static_cast<size_t>(parallel.data() - statement.levels.data());
  double chunks = 1;
  for (const Level& level : parallel) chunks *= level.extent;
  const double launches = parallel.empty() ? 0 : statement.entries[depth];
  const double speedup = speedup_of(parallel, chunks, target.threads);

  // Each thread takes a run of the outermost loop, and so reads all of what does not move with it.
  double shared = 0;
  double all = 0;
  for (const Access& access : statement.accesses) {
    all += access.levels[0].lines;
    if (!parallel.empty() && !access.levels[depth].moves) shared += access.levels[0].lines;
  }

  row.group("threads");
  row.size("launches", launches);
  row.size("chunks_each", chunks / target.threads);
  row.size("chunk_cycles", cycles / (std::max(launches, 1.0) * chunks));
  row.size("chunk_working_set", statement.working_set(parallel.empty() ? 0 : depth + parallel.size()) /
                                    static_cast<double>(target.l2_bytes));
  row.plain("balance", speedup / target.threads);
  row.plain("shared_data", shared / all);
  const bool is_its_own = depth >= statement.attach_depth && target.threads > 1;
  return {speedup, is_its_own ? launches * (target.costs.fork + (target.costs.chunk * chunks / speedup)) : 0};
}

}  // namespace lw::cost
