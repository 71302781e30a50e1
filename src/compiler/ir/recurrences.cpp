#include "compiler/ir/recurrences.h"
#include <algorithm>
#include "compiler/ir/printer.h"
#include "compiler/ir/read_error.h"
#include "compiler/ir/reads.h"
#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

constexpr std::string_view kGuardData =
    "an index from data needs a select that shows it to be earlier, as in select(i64(P[i]) < i, D[P[i]], 0)";

/// A read of one of the stages, which no outer axis has yet put after its writing.
struct OpenRead {
  size_t reader;
  size_t writer;
  Read read;
};

class Orderer {
 public:
  explicit Orderer(std::span<Stage> stages) : stages_(stages) {}

  void order() && {
    std::vector<OpenRead> reads;
    for (size_t reader = 0; reader < stages_.size(); ++reader) {
      Stage& stage = stages_[reader];
      stage.is_in_system = false;
      stage.shared_axes.clear();
      for (Axis& axis : stage.axes) axis.is_backward = false;
      if (points_of(stage.all_axes()) == 0) continue;
      for_each_read(stage.values, ranges_within_bounds(stage.all_axes()), [&](const Read& read) {
        const auto writer = std::ranges::find_if(stages_, [&](const Stage& each) {
          return std::ranges::count(each.outputs, read.load.name()) > 0;
        });
        if (writer != stages_.end() && !read.ranges.has_contradiction())
          reads.push_back({reader, static_cast<size_t>(writer - stages_.begin()), read.in_sound_run()});
      });
    }
    distribute(reads, 0);
  }

 private:
  /// Orders each run of stages that the reads of later stages tie together.
  void distribute(const std::vector<OpenRead>& reads, size_t position) {
    for (size_t first = 0; first < stages_.size();) {
      size_t end = first;
      // The reads are sorted by their readers.
      for (const OpenRead& each : reads) {
        if (each.reader >= first && each.reader < std::max(end, first + 1) && each.writer >= each.reader)
          end = std::max(end, each.writer + 1);
      }
      std::vector<OpenRead> inside;
      std::ranges::copy_if(reads, std::back_inserter(inside), [&](const OpenRead& each) {
        return std::min(each.reader, each.writer) >= first && std::max(each.reader, each.writer) < end;
      });
      if (end > first) run_along(stages_.subspan(first, end - first), std::move(inside), position);
      first = std::max(end, first + 1);
    }
  }

  void run_along(std::span<Stage> run, std::vector<OpenRead> reads, size_t position) {
    if (std::ranges::any_of(run, [&](const Stage& stage) { return stage.axes.size() <= position; }))
      refuse_same_point(
          *std::ranges::find_if(reads, [](const OpenRead& each) { return each.writer >= each.reader; }));

    std::optional<bool> is_backward;
    std::vector<OpenRead> still_open;
    for (OpenRead& each : reads) {
      const Expr distance = each.read.load.arg(position) - stages_[each.reader].axes[position].var();
      const Interval ahead = each.read.values_of(distance);
      if (ahead != Interval{0, 0}) {
        is_backward = is_backward.value_or(ahead.hi > 0);
        if (*is_backward ? ahead.lo < 0 : ahead.hi > 0) refuse_direction(each, position);
      }
      if (ahead.lo > 0 || ahead.hi < 0) continue;
      each.read.ranges.assume(equal(distance, 0));
      if (!each.read.ranges.has_contradiction()) still_open.push_back(std::move(each));
    }
    // Where every read stays at its own point of an axis, each stage can run along all of it in its turn.
    for (Stage& stage : is_backward ? run : std::span<Stage>()) {
      stage.axes[position].is_backward = is_backward == true;
      stage.is_in_system = stage.is_in_system || run.size() > 1;
      if (&stage != run.data()) stage.shared_axes.push_back(position);
    }
    distribute(still_open, position + 1);
  }

  [[noreturn]] void refuse(const OpenRead& each, std::string_view reason) const {
    throw ReadError(each.read.load,
                    fmt::format("{} reads {}, which may not have been computed yet: {}",
                                stages_[each.reader].name(), to_text(each.read.load), reason));
  }

  [[noreturn]] void refuse_same_point(const OpenRead& each) const {
    const Stage& reader = stages_[each.reader];
    if (loads_in(each.read.load).size() > 1) refuse(each, kGuardData);
    if (each.writer == each.reader) refuse(each, "it can be the very element that is being defined");
    refuse(each, fmt::format("{} comes after {} in each turn. Write it first, or read an earlier point of it",
                             stages_[each.writer].name(), reader.name()));
  }

  [[noreturn]] void refuse_direction(const OpenRead& each, size_t position) const {
    if (contains(each.read.load.arg(position), Op::Load)) refuse(each, kGuardData);
    refuse(each, fmt::format("the reads look both ways along {}. If another axis is time, put that one first",
                             stages_[each.reader].axes[position].name));
  }

  std::span<Stage> stages_;
};

}  // namespace

void order_recurrences(std::span<Stage> stages) { Orderer(stages).order(); }

std::vector<std::span<const Stage>> systems_of(std::span<const Stage> stages, size_t depth) {
  std::vector<std::span<const Stage>> systems;
  while (!stages.empty()) {
    size_t count = 1;
    while (count < stages.size() && stages[count].shared_axes.size() > depth) ++count;
    systems.push_back(stages.first(count));
    stages = stages.subspan(count);
  }
  return systems;
}

SharedAxis shared_axis_of(std::span<const Stage> system, size_t depth) {
  const size_t position = system.back().shared_axes[depth];
  Axis axis = system.back().axes[position];
  for (const Stage& stage : system) axis.extent = std::max(axis.extent, stage.axes[position].extent);
  return {position, axis};
}

}  // namespace lw::inline ir
