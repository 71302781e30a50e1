#include <algorithm>
#include <cmath>

#include "tuner/cost/features/groups.h"
#include "tuner/cost/launches.h"

namespace lw::cost {
namespace {

void add_launch(Row& row, const cycles::LaunchWork& work, const Gpu& gpu) {
  const double for_each = work.blocks / static_cast<double>(gpu.multiprocessors);
  const double resident = cycles::resident_blocks(work, gpu);
  const double warps = work.threads / static_cast<double>(gpu.warp);
  row.size("blocks_for_each_multiprocessor", for_each);
  row.size("resident_warps", std::min(std::ceil(for_each), resident) * warps);
  row.plain("multiprocessor_fill", for_each / std::ceil(for_each));
  row.plain("wave_fill", for_each / resident / std::ceil(for_each / resident));
  row.plain("warp_fill", warps / std::ceil(warps));
  row.size("registers", work.registers);
  row.size("shared_bytes", work.shared_bytes);
  row.size("instructions", work.instructions);
  row.size("barriers", work.barriers);
  row.size("stalls", work.stalls);
  row.size("hidden_stalls", work.hidden_stalls);
  row.plain("shared_cycles_per_instruction", work.shared_cycles / (1 + work.instructions));
  row.plain("bytes_per_instruction", work.moved_bytes / work.threads / (1 + work.instructions));
}

void add_threads_of(Row& row, const Statement& statement) {
  double innermost = 1;
  double partners = 1;
  for (const Level& level : statement.levels) {
    if (level.loop->kind != LoopKind::Threads) continue;
    innermost = level.extent;
    if (level.loop->reduces) partners *= level.extent;
  }
  row.size("innermost_threads", innermost);
  row.size("reducing_threads", partners);
  row.flag("is_shared", statement.block->is_cooperative);
  row.flag("is_double_buffered", statement.block->is_double_buffered);
  const std::array names{"thread_stride0", "thread_stride1", "thread_stride2"};
  for (size_t i = 0; i < names.size(); ++i)
    row.size(names.at(i), i < statement.accesses.size()
                              ? std::abs(stride_across_threads(statement, statement.accesses[i]))
                              : 0);
}

}  // namespace

double add_device(Row& row, std::span<const Statement> statements, size_t position,
                  const std::optional<Gpu>& gpu) {
  const std::span<const Statement> launch = launch_around(statements, position);
  const cycles::LaunchWork work = gpu ? work_of(launch) : cycles::LaunchWork{};
  row.group("device");
  row.mute(!gpu);
  add_launch(row, work, gpu.value_or(Gpu{}));
  add_threads_of(row, statements[position]);
  row.mute(false);
  return gpu ? cycles::launch_cycles(work, *gpu) / static_cast<double>(launch.size()) : 0;
}

}  // namespace lw::cost
