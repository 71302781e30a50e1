#include "tuner/cost/launches.h"

#include <algorithm>
#include <cmath>

namespace lw::cost {
namespace {

constexpr double kWidestLoad = 4;
/// The device's memory is read in pieces of this size.
constexpr double kSectorBytes = 32;
/// The device's compiler unrolls a plain loop this far, and the loads then overlap.
constexpr double kLoadsInFlight = 4;

/// Adds the work of one statement to that of its launch.
class Counter {
 public:
  Counter(const Statement& statement, std::span<const Statement> launch)
      : statement_(statement), launch_(launch), levels_(statement.levels) {
    straight_from_ = std::find_if_not(levels_.rbegin(), levels_.rend(), is_straight).base() - levels_.begin();
    for (size_t depth = 0; depth < levels_.size(); ++depth) {
      const auto& [loop, extent] = std::tie(*levels_[depth].loop, levels_[depth].extent);
      if (is_bound(loop.kind)) {
        partners_ *= loop.reduces && depth >= statement.attach_depth ? extent : 1;
        continue;
      }
      points_ *= extent;
      if (depth < straight_from_) passes_ *= extent;
      if (depth < statement.attach_depth) fills_ *= extent;
      if (!loop.reduces) results_ *= extent;
      if (!loop.reduces && depth >= straight_from_) sums_ *= extent;
    }
  }

  void add_to(cycles::LaunchWork& work) const {
    const Block& block = *statement_.block;
    work.instructions +=
        (points_ * statement_.step.instructions) + (results_ * statement_.epilogue.instructions);
    for (const Access& access : statement_.accesses) add_access(access, work);
    if (block.stage.reduction) work.registers += sums_ + (2 * std::sqrt(sums_) * kWidestLoad);
    cycles::add_combining(work, sums_, partners_);
    if (block.is_cooperative)
      work.shared_bytes += statement_.stored_bytes * (block.is_double_buffered ? 2 : 1);
    if (block.is_double_buffered) work.registers += points_ / fills_;
    if (block.is_cooperative)
      work.barriers = std::max(work.barriers, fills_ * (block.is_double_buffered ? 1 : 2));

    const auto is_fetched = [&](const Access& access) {
      return !access.writes && !access.is_at_end && !is_shared(access);
    };
    if (std::ranges::none_of(statement_.accesses, is_fetched)) return;
    const double stalls =
        fills_ *
        std::ceil(extent_of(levels_.subspan(statement_.attach_depth), LoopKind::Serial) / kLoadsInFlight);
    // The copies at one loop wait together.
    if (block.is_double_buffered) {
      work.hidden_stalls = std::max(work.hidden_stalls, stalls - 1);
    } else {
      work.stalls = block.stage.reduction ? work.stalls + stalls : std::max(work.stalls, stalls + 1);
    }
  }

 private:
  [[nodiscard]] bool is_shared(const Access& access) const {
    return std::ranges::any_of(launch_, [&](const Statement& other) {
      return other.block->is_cooperative && std::ranges::count(other.block->stage.outputs, access.tensor) > 0;
    });
  }

  /// The neighbouring elements that one instruction takes.
  [[nodiscard]] double width_of(const Access& access) const {
    for (size_t depth = straight_from_; depth < levels_.size(); ++depth) {
      if (access.levels[depth].stride != 1) continue;
      for (const double width : {kWidestLoad, kWidestLoad / 2}) {
        if (std::fmod(levels_[depth].extent, width) == 0) return width;
      }
    }
    return 1;
  }

  void add_access(const Access& access, cycles::LaunchWork& work) const {
    const double width = width_of(access);
    const double elements =
        access.is_at_end ? results_ : access.copies * passes_ * access.levels[straight_from_].elements;
    if (is_shared(access)) {
      work.instructions += elements / width;
      // Most reads are of elements that several threads of the warp want.
      work.shared_cycles += access.writes ? elements : elements / std::min(width, 2.0);
      return;
    }
    work.instructions += cycles::kInstructionsPerFetch * elements / width;
    const double stride = std::abs(stride_across_threads(statement_, access));
    const double spread =
        stride <= width ? stride : std::max(width, std::min(stride, kSectorBytes / access.element_bytes));
    work.moved_bytes += work.threads * (elements / width) * spread * access.element_bytes /
                        (access.is_at_end ? partners_ : 1);
  }

  const Statement& statement_;
  std::span<const Statement> launch_;
  std::span<const Level> levels_;
  /// The levels from here on are code without a loop.
  size_t straight_from_ = 0;
  // Of one thread.
  double points_ = 1;
  double passes_ = 1;
  double fills_ = 1;
  double results_ = 1;
  double sums_ = 1;
  double partners_ = 1;
};

}  // namespace

double extent_of(std::span<const Level> levels, LoopKind kind) {
  double product = 1;
  for (const Level& level : levels) product *= level.loop->kind == kind ? level.extent : 1;
  return product;
}

std::span<const Statement> launch_around(std::span<const Statement> statements, size_t position) {
  size_t first = position;
  while (first > 0 && !statements[first - 1].is_root) --first;
  size_t last = position;
  while (last + 1 < statements.size() && !statements[last].is_root) ++last;
  return statements.subspan(first, last + 1 - first);
}

cycles::LaunchWork work_of(std::span<const Statement> launch) {
  const std::span<const Level> levels = launch.back().levels;
  cycles::LaunchWork work{.blocks = extent_of(levels, LoopKind::Blocks),
                          .threads = extent_of(levels, LoopKind::Threads),
                          .stalls = 2};
  for (const Statement& statement : launch) Counter(statement, launch).add_to(work);
  return work;
}

double stride_across_threads(const Statement& statement, const Access& access) {
  for (size_t depth = statement.levels.size(); depth-- > 0;) {
    if (statement.levels[depth].loop->kind == LoopKind::Threads) return access.levels[depth].stride;
  }
  return 0;
}

}  // namespace lw::cost
