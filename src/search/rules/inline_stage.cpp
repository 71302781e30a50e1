#include <algorithm>

#include "search/rules/access.h"
#include "search/rules/rules.h"

namespace lw {
namespace {

// A stage this cheap may be recomputed this often: storing and loading it would cost as much.
constexpr double kCheapCost = 3;
constexpr double kMaxRepeats = 4;

bool is_pointwise_reader(const Block& reader, const Stage& stage) {
  if (reader.stage.reduction || reader.stage.is_recurrence()) return false;
  const std::vector<Expr> reads = reader.loads_of(stage);
  const std::vector<Expr>& indices = reads.front().args();
  for (size_t d = 0; d < indices.size(); ++d) {
    const auto axis = std::ranges::find(reader.stage.axes, indices[d], &Axis::var);
    const int64_t extent =
        axis != reader.stage.axes.end() ? axis->extent : static_cast<int64_t>(indices[d] == 0);
    if (extent == 0 || extent != stage.axes[d].extent) return false;
  }
  return points_of(reader.stage.axes) == points_of(stage.axes) &&
         std::ranges::all_of(reads, [&](const Expr& read) { return read.args() == indices; });
}

/// How often each element would be computed.
double repeats(const std::vector<PlacedBlock>& readers, const Stage& stage) {
  double evaluations = 0;
  for (const auto& [reader, path] : readers) {
    const std::vector<Expr> while_reducing = reader->stage.loads();
    for (const Expr& read : reader->loads_of(stage)) {
      const bool each_step = std::ranges::count(while_reducing, read) > 0;
      evaluations += points_of(each_step ? reader->stage.all_axes() : reader->stage.axes);
    }
  }
  return evaluations / std::max(points_of(stage.axes), 1.0);
}

bool pays_to_inline(const Draft& draft, const Stage& stage) {
  const LoopTree& tree = draft.tree();
  const std::vector<PlacedBlock> readers = tree.readers_of(stage);
  if (readers.empty()) return !stage.reduction;
  const bool moves_into_run =
      is_known_at_load(tree, stage.name()) && std::ranges::any_of(readers, [&](const PlacedBlock& reader) {
        return !is_known_at_load(tree, reader.block->stage.name());
      });
  if (moves_into_run) return false;
  if (stage.reduction) {
    return readers.size() == 1 && !draft.scheduled.contains(readers[0].block->stage.name()) &&
           is_pointwise_reader(*readers[0].block, stage);
  }
  return repeats(readers, stage) <= (operation_cost(stage.values) <= kCheapCost ? kMaxRepeats : 1);
}

bool is_padding(const Stage& stage) {
  return stage.values[0].op() == Op::Select && loads_in(stage.values[0].arg(0)).empty();
}

}  // namespace

std::vector<Draft> inline_stage(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const auto is_temporary = [&](Symbol name) { return draft.tree().storage.contains(name); };
  if (!std::ranges::all_of(stage.outputs, is_temporary) || stage.is_recurrence()) return {};
  // Whether a reduction's padding is inlined is for the rule that tiles that reduction to say.
  const auto reduces = [](const PlacedBlock& reader) { return reader.block->stage.reduction.has_value(); };
  if (is_padding(stage) && std::ranges::any_of(draft.tree().readers_of(stage), reduces)) return {};
  if (!pays_to_inline(draft, stage)) return {};
  std::vector<Draft> result{draft};
  if (!result[0].try_add(step::Inline{stage.name()})) return {};
  return result;
}

}  // namespace lw
