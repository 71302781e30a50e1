// Turns the elements of a small table into literals, by unrolling the loops that index it.
//
//   table W = [1, 2, 1]                    =>  for x: Y[x] = 1 * X[x] + 2 * X[x + 1] + 1 * X[x + 2]
//   for x, r < 3: Y[x] += W[r] * X[x + r]

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// A 10 by 10 transform, or a 9 by 9 stencil.
constexpr double kMaxUnrolledPoints = 100;

/// The reader's axes that decide which element of a table it reads.
std::vector<Axis> deciding_axes(const Block& reader, const Stage& table) {
  const std::vector<Expr> reads = reader.loads_of(table);
  std::vector<Axis> axes = real_axes(reader.stage.all_axes());
  std::erase_if(axes, [&](const Axis& axis) {
    return std::ranges::none_of(reads, [&](const Expr& read) { return mentions(read, axis.name); });
  });
  return axes;
}

bool can_unroll(const Draft& draft, const Block& reader, const Stage& table) {
  const Stage& stage = reader.stage;
  const std::vector<Axis> deciding = deciding_axes(reader, table);
  const auto is_looked_up = [](const Expr& read) {
    return loads_in(read).size() > 1 || contains(read, Op::CheckIndex);
  };
  if (stage.axes.empty()) return false;
  // The vectors need the contiguous axis for themselves.
  const Axis contiguous =
      in_memory_order(draft.tree(), written_element(draft.tree(), stage), stage.axes).back();
  const bool has_vectors = contiguous.extent >= draft.lanes(stage) &&
                           std::ranges::count(deciding, contiguous.name, &Axis::name) == 0;
  return !stage.is_recurrence() && !is_known_at_load(draft.tree(), stage.name()) &&
         points_of(deciding) * points_of(draft.hinted_axes(stage, Hint::Kind::Unroll)) <=
             kMaxUnrolledPoints &&
         std::ranges::none_of(reader.loads_of(table), is_looked_up) && has_vectors;
}

}  // namespace

std::vector<Draft> fold_constant_tensor(const Draft& draft, const Block& block) {
  const Stage& table = block.stage;
  if (table.reduction || !table.loads().empty() || draft.has_hint(table.name(), Hint::Kind::Root)) return {};
  const std::vector<PlacedBlock> readers = draft.tree().readers_of(table);
  if (!std::ranges::all_of(
          readers, [&](const PlacedBlock& reader) { return can_unroll(draft, *reader.block, table); })) {
    return {};
  }
  std::vector<Draft> result{draft};
  if (!result[0].try_add(step::Inline{table.name()})) return {};
  for (const auto& [reader, path] : readers) {
    for (const Axis& axis : deciding_axes(*reader, table)) {
      result[0].hints.push_back({reader->stage.name(), Hint::Kind::Unroll, {axis.name}});
    }
  }
  return result;
}

}  // namespace lw::rules
