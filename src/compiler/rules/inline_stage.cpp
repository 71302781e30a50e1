// Replaces the reads of a stage by its definition. A reduction takes its reader in as an epilogue.
//
//   for i: T[i] = 2 * X[i]         =>  for i:
//   for i, k: S[i] += T[i] * W[k]        for k: sum += 2 * X[i] * W[k]
//   for i: Y[i] = max(S[i], 0)           Y[i] = max(sum, 0)

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/ir/masks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/gpu/gpu_rules.h"
#include "compiler/rules/leaves/stream_plan.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// A stage this cheap may be recomputed this often: storing and loading it would cost as much.
constexpr double kCheapCost = 3;
constexpr double kMaxInlinedRepeats = 4;

/// A reduction that is to move into this stage needs it to stay pointwise.
bool awaits_reduction(const Draft& draft, const Stage& stage) {
  return std::ranges::any_of(stage.loads(), [&](const Expr& load) {
    if (!draft.tree().storage.contains(load.name())) return false;
    const Stage& source = draft.tree().find_block(load.name()).block->stage;
    return source.reduction && draft.has_hint(source.name(), Hint::Kind::Inline);
  });
}

/// Whether a map is all that reads a product, perhaps through other such maps, and so can be its epilogue.
bool is_epilogue(const LoopTree& tree, const Stage& stage) {
  return std::ranges::any_of(stage.loads(), [&](const Expr& load) {
    if (!tree.storage.contains(load.name())) return false;
    const Stage& source = tree.find_block(load.name()).block->stage;
    const std::vector<PlacedBlock> readers = tree.readers_of(source);
    return readers.size() == 1 && is_pointwise_reader(*readers[0].block, source) &&
           (has_reuse(source) || is_epilogue(tree, source));
  });
}

bool is_padding(const Stage& stage) {
  return stage.values[0].op() == Op::Select && loads_in(stage.values[0].arg(0)).empty();
}

bool is_image_of_window(const Block& reader, const Stage& stage) {
  const Expr read = reader.loads_of(stage).front();
  return is_padding(reader.stage) || std::ranges::any_of(reader.stage.axes, [&](const Axis& axis) {
           return slides_along(reader.stage, read, axis);
         });
}

/// Whether a map just widens what it reads, perhaps with a zero point and a scale, for a reader that had
/// better load the narrow elements. It then moves fewer bytes, and may have an instruction for them.
bool is_better_narrow(const Draft& draft, const Stage& stage, const std::vector<PlacedBlock>& readers) {
  constexpr double kCostOfDequantising = 5;
  const std::optional<Expr> source = largest_load(draft.tree(), stage);
  const Expr& value = stage.values.front();
  if (stage.reduction || !source || source->type() == DType::Bool || size_of(source->type()) > 2 ||
      size_of(value.type()) != 4 || contains(value, Op::Select) ||
      operation_cost(stage.values) > kCostOfDequantising)
    return false;
  const bool may_have_instruction = is_integer(value.type()) || source->type() == DType::BF16;
  const bool is_weight = is_known_at_load(draft.tree(), stage.name());
  if (is_weight &&
      points_of(stage.axes) * size_of(value.type()) > static_cast<double>(draft.target().l1_bytes))
    return true;
  return may_have_instruction && std::ranges::any_of(readers, [&](const PlacedBlock& reader) {
           return is_weight ? has_reuse(reader.block->stage) : reader.block->stage.reduction.has_value();
         });
}

bool pays_to_inline(const Draft& draft, const Stage& stage) {
  const LoopTree& tree = draft.tree();
  const std::vector<PlacedBlock> readers = tree.readers_of(stage);
  if (!stage.reduction && (draft.has_loop_hints(stage) || awaits_reduction(draft, stage))) return false;
  if (readers.empty()) return !stage.reduction;
  if (is_better_narrow(draft, stage, readers)) return true;
  const bool moves_into_run =
      is_known_at_load(tree, stage.name()) && std::ranges::any_of(readers, [&](const PlacedBlock& reader) {
        return !is_known_at_load(tree, reader.block->stage.name());
      });
  if (moves_into_run || !scattered_axes(stage).empty()) return false;
  if (stage.reduction) {
    if (draft.has_loop_hints(stage) && draft.has_loop_hints(readers[0].block->stage)) return false;
    return readers.size() == 1 && !draft.scheduled.contains(readers[0].block->stage.name()) &&
           is_pointwise_reader(*readers[0].block, stage);
  }
  // An epilogue is free on the product's accumulators.
  if ((readers.size() > 1 || is_image_of_window(*readers[0].block, stage)) && is_epilogue(tree, stage))
    return false;
  return times_read(readers, stage) <= (operation_cost(stage.values) <= kCheapCost ? kMaxInlinedRepeats : 1);
}

/// A reduction that has moved into its reader takes its hints along, under the reader's names for its axes.
/// The reader's own go first.
void move_hints(Draft& draft, const Stage& reduction, const Block& reader_before) {
  if (draft.has_loop_hints(reader_before.stage)) return;
  const Stage& merged = draft.tree().find_block(reader_before.stage.name()).block->stage;
  const std::vector<Axis> before = reduction.all_axes();
  std::vector<Expr> after = reader_before.loads_of(reduction).front().args();
  for (const Axis& axis : reduction_axes(merged)) after.push_back(axis.var());
  for (Hint& hint : draft.hints) {
    if (hint.stage != reduction.name() || hint.axes.empty()) continue;
    hint.stage = merged.name();
    for (Symbol& axis : hint.axes)
      axis = after[std::ranges::find(before, axis, &Axis::name) - before.begin()].name();
  }
}

}  // namespace

double times_read(const std::vector<PlacedBlock>& readers, const Stage& stage) {
  double evaluations = 0;
  for (const auto& [reader, path] : readers) {
    const std::vector<Expr> while_reducing = reader->stage.loads();
    // Unrolled copies share what they have in common, and a scatter visits one element for each term.
    std::vector<Axis> free = short_axes(reader->stage);
    std::ranges::copy(scattered_axes(reader->stage), std::back_inserter(free));
    for (const Expr& read : reader->loads_of(stage)) {
      std::vector<Axis> axes =
          std::ranges::count(while_reducing, read) > 0 ? reader->stage.all_axes() : reader->stage.axes;
      std::erase_if(axes,
                    [&](const Axis& axis) { return is_among(axis, free) && !mentions(read, axis.name); });
      evaluations += points_of(axes);
    }
  }
  return evaluations / std::max(points_of(stage.axes), 1.0);
}

std::vector<Draft> skip_stage(const Draft& draft, const Block& block) {
  if (!block.stage.is_recurrence() && points_of(block.stage.all_axes()) > 0) return {};
  return {draft};
}

std::vector<Draft> inline_stage(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const auto is_temporary = [&](Symbol name) { return draft.tree().storage.contains(name); };
  if (!std::ranges::all_of(stage.outputs, is_temporary) || stage.is_recurrence()) return {};
  if (!draft.has_hint(stage.name(), Hint::Kind::Inline)) {
    // Whether a reduction's padding is inlined is for inline_padding.cpp to say.
    const auto reduces = [](const PlacedBlock& reader) { return reader.block->stage.reduction.has_value(); };
    if (is_padding(stage) && std::ranges::any_of(draft.tree().readers_of(stage), reduces)) return {};
    if (draft.has_hint(stage.name(), Hint::Kind::Root) || !pays_to_inline(draft, stage)) return {};
  }
  std::vector<Draft> result{draft};
  if (!result[0].try_add(step::Inline{stage.name()})) return {};
  const std::vector<PlacedBlock> readers = draft.tree().readers_of(stage);
  if (stage.reduction && !readers.empty()) move_hints(result[0], stage, *readers.front().block);
  return result;
}

std::vector<Draft> inline_on_gpu(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const bool is_bare_padding = !stage.reduction && is_padding(stage) &&
                               operation_cost({stage.values[0].arg(1), stage.values[0].arg(2)}) <= kCheapCost;
  if (!is_bare_padding || !is_computed_in_run(draft.tree(), stage.name()) ||
      draft.has_hint(stage.name(), Hint::Kind::Root))
    return inline_stage(draft, block);
  std::vector<Draft> result{draft};
  return result[0].try_add(step::Inline{stage.name()}) ? result : std::vector<Draft>();
}

std::vector<Draft> inline_without_repeats(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const bool is_debatable = !stage.reduction && !draft.has_hint(stage.name(), Hint::Kind::Inline) &&
                            times_read(draft.tree().readers_of(stage), stage) > 1;
  return is_debatable ? std::vector<Draft>() : inline_stage(draft, block);
}

std::vector<Draft> inline_map(const Draft& draft, const Block& block) {
  return has_reuse(block.stage) ? std::vector<Draft>() : inline_stage(draft, block);
}

}  // namespace lw::rules
