#include <algorithm>
#include <array>

#include "tuner/cost/features/groups.h"

namespace lw::cost {
namespace {

struct Cache {
  std::string_view name;
  int64_t Target::* bytes;
  /// Roughly how fast one core fills it from the level beyond.
  double bytes_per_cycle;
};

constexpr std::array<Cache, 3> kCaches = {
    {{"l1", &Target::l1_bytes, 32}, {"l2", &Target::l2_bytes, 16}, {"l3", &Target::l3_bytes, 4}}};

/// The outermost level whose iterations each fit, so that one finds what the one before has left.
size_t reuse_depth(const Statement& statement, double capacity) {
  size_t depth = statement.levels.size();
  while (depth > 0 && statement.working_set(depth) <= capacity) --depth;
  return depth;
}

/// The innermost levels over which an access streams through consecutive lines, in bytes.
double run_of(const Statement& statement, const Access& access) {
  double run = 1;
  for (size_t depth = statement.levels.size(); depth-- > 0;) {
    const Access::Along& along = access.levels[depth];
    if (!along.moves) continue;
    if (std::abs(along.stride) <= run) {
      run += std::abs(along.stride) * (statement.levels[depth].extent - 1);
    } else if (statement.levels[depth].loop->kind != LoopKind::Unrolled) {
      // Unrolled rows do not end it: they are streams of their own, side by side.
      break;
    }
  }
  return run * access.element_bytes;
}

}  // namespace

double add_caches(Row& row, const Statement& statement, const Target& target, bool cold_weights) {
  const double iterations = statement.iterations();
  double cycles = 0;
  for (const Cache& cache : kCaches) {
    const auto capacity = static_cast<double>(target.*cache.bytes);
    const size_t depth = reuse_depth(statement, capacity);
    const bool stays = &cache == &kCaches.back() && statement.working_set(0) <= capacity;
    double traffic = 0;
    double constants = 0;
    for (const Access& access : statement.accesses) {
      if (stays && !(cold_weights && access.is_constant)) continue;
      const double bytes = access.levels[depth].lines * statement.entries[depth] * kLineBytes;
      traffic += bytes;
      if (access.is_constant) constants += bytes;
    }
    cycles += traffic / cache.bytes_per_cycle;
    row.group(cache.name);
    row.size("kept", statement.working_set(std::min(depth + 1, statement.levels.size())) / capacity);
    row.size("passing", statement.working_set(depth) / capacity);
    // In 64ths, since a good tile moves far less than a byte a point.
    row.size("traffic_per_point", kLineBytes * traffic / iterations);
    row.size("constant_traffic_per_point", kLineBytes * constants / iterations);
  }

  // The working sets of the innermost loops that are left after unrolling.
  row.group("working_set");
  size_t depth = statement.levels.size();
  for (const char* name : {"loop0", "loop1", "loop2", "loop3", "loop4"}) {
    while (depth > 0) {
      const LoopKind kind = statement.levels[--depth].loop->kind;
      if (kind == LoopKind::Serial || kind == LoopKind::Parallel) break;
    }
    row.size(name, statement.working_set(depth) / static_cast<double>(target.l1_bytes));
  }

  double constant_bytes = 0;
  double shortest_run = 0;
  double written_run = 0;
  for (const Access& access : statement.accesses) {
    if (access.is_constant) constant_bytes += access.levels[0].lines * kLineBytes;
    const double run = run_of(statement, access);
    if (access.writes) {
      written_run = run;
    } else if (!access.is_at_end && (shortest_run == 0 || run < shortest_run)) {
      shortest_run = run;
    }
  }
  const double cold_bytes = cold_weights ? constant_bytes : 0;
  row.group("memory");
  row.size("shortest_read_run", shortest_run);
  row.size("written_run", written_run);
  row.size("scratch_bytes", statement.is_scratch ? statement.stored_bytes : 0);
  row.plain("panels", static_cast<double>(std::ranges::count_if(statement.accesses, &Access::is_in_panels)));
  row.size("prefetch_span", statement.prefetch_span);
  row.size("cold_per_point", kLineBytes * cold_bytes / iterations);
  row.size("unfetched_cold_per_point",
           statement.prefetch_span > 1 ? 0 : kLineBytes * cold_bytes / iterations);
  return cycles;
}

}  // namespace lw::cost
