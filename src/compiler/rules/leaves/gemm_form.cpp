#include "compiler/rules/leaves/gemm_form.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/contraction.h"
#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/instruction_forms.h"
#include "compiler/rules/leaves/panels.h"
#include "compiler/schedule/operand_values.h"
#include "support/base/weight_store.h"

namespace lw::rules {
namespace {

// Copying an operand into panels pays if each element is then used by this many rows.
constexpr int64_t kRowsToRepayCopy = 8;
constexpr double kScatteredSlowdown = 2;

double bytes_read(const LoopTree& tree, const GemmForm& gemm, const Expr& load) {
  auto bytes = static_cast<double>(element_count(tree.tensor(load.name()).shape) * size_of(load.type()));
  for (const Axis& axis : gemm.batch) {
    if (mentions(load, axis.name)) bytes /= static_cast<double>(axis.extent);
  }
  return bytes;
}

bool shares_index(const Expr& load, const Axis& a, const Axis& b) {
  return std::ranges::any_of(
      load.args(), [&](const Expr& index) { return mentions(index, a.name) && mentions(index, b.name); });
}

/// Whether a load reads a map of the arguments, through no window that would make its tiles overlap.
bool is_prologue(const Draft& draft, const Stage& reader, const Expr& load) {
  const LoopTree& tree = draft.tree();
  const auto is_computed = [&](const Expr& read) { return is_computed_in_run(tree, read.name()); };
  if (!is_computed(load) || draft.has_hint(load.name(), Hint::Kind::Root)) return false;
  const Stage& source = tree.find_block(load.name()).block->stage;
  const auto slides = [&](const Axis& axis) { return slides_along(reader, load, axis); };
  return !source.reduction && std::ranges::none_of(source.loads(), is_computed) &&
         std::ranges::none_of(reader.axes, slides);
}

/// Only column operands are packed. Large weights on the other side cost a new line of the cache at each
/// step.
bool broadcasts_scattered_weights(const Draft& draft, const GemmForm& gemm) {
  const LoopTree& tree = draft.tree();
  const std::vector<Axis> reduced = real_axes(reduction_axes(gemm.stage));
  return !reduced.empty() && std::ranges::any_of(gemm.stage.loads(), [&](const Expr& load) {
    return !mentions(load, gemm.columns.name) && is_known_at_load(tree, load.name()) &&
           stride_along(tree, load, reduced.back()) != 1 &&
           element_count(tree.tensor(load.name()).shape) * size_of(load.type()) > draft.target().l2_bytes;
  });
}

/// Separates the groups from the columns, if there are any. Returns the element that the stage then writes.
Expr separate_groups(GemmForm& gemm, Expr written) {
  Stage& stage = gemm.stage;
  Axis& columns = gemm.columns;
  int64_t size = 1;
  for (const Expr& value : stage.values) {
    visit(value, [&](const Expr& expr) {
      if (expr.op() == Op::Div && expr.arg(0) == columns.var())
        size = simplify(expr.arg(1)).as_integer().value_or(size);
    });
  }
  if (size <= 1 || columns.extent % size != 0) return written;

  const Axis groups{columns.name.dot("group"), columns.extent / size};
  columns.extent = size;
  const auto place = std::ranges::find(stage.axes, columns.name, &Axis::name);
  *place = columns;
  stage.axes.insert(place, groups);
  gemm.groups = groups;

  Ranges ranges;
  for (const Axis& axis : {groups, columns}) ranges.set(axis.name, {0, axis.extent - 1});
  const Substitution whole{{columns.name, groups.var() * size + columns.var()}};
  for (Expr& value : stage.values) value = simplify(substitute(value, whole), ranges);
  return substitute(written, whole);
}

RatedGemm rated(const Draft& draft, GemmForm gemm) {
  const cycles::Product& product = gemm.product;
  cycles::Tiling tiling = cycles::choose_tiling(product, draft.target());
  tiling.cycles += cycles_to_prepare_rows(draft, gemm);
  // A transposing copy takes a cycle an element, which no multiply-add hides.
  for (const Expr& load : gemm.column_operands) {
    if (copy_policy(draft.tree(), gemm, load) == Copy::EachChunk)
      tiling.cycles +=
          product.batch * static_cast<double>(product.columns * product.depth * tiling.row_blocks);
  }
  if (broadcasts_scattered_weights(draft, gemm)) tiling.cycles *= kScatteredSlowdown;
  return {std::move(gemm), tiling};
}

bool has_large_weights(const Draft& draft, const GemmForm& gemm) {
  const auto is_weight = [&](const Expr& load) { return is_known_at_load(draft.tree(), load.name()); };
  return gemm.product.batch * gemm.product.column_operand_bytes > kMostSmallWeightBytes &&
         gemm.product.columns >= 4 * gemm.product.lanes &&
         std::ranges::all_of(gemm.column_operands, is_weight);
}

/// The instruction and the width that suit many rows. Few rows wait for memory in any layout.
std::vector<GemmForm> best_for_any_rows(std::vector<GemmForm> forms, const Target& target) {
  // Every height of a tile that is worth having divides it.
  constexpr int64_t kManyRows = 840;
  std::vector<GemmForm> best;
  double least = HUGE_VAL;
  for (GemmForm& form : forms) {
    cycles::Product tall = form.product;
    tall.rows = kManyRows;
    tall.has_even_rows = true;
    const cycles::Tiling tiling = cycles::choose_register_tile(tall, target);
    if (!(tiling.cycles < least)) continue;
    least = tiling.cycles;
    form.product.packed_vectors = tiling.vectors;

    best = {std::move(form)};
  }
  return best;
}

}  // namespace

Copy copy_policy(const LoopTree& tree, const GemmForm& gemm, const Expr& load) {
  if (!can_read_panels(gemm.stage, load, gemm.columns)) return Copy::Never;
  if (is_known_at_load(tree, load.name())) return Copy::AtLoad;
  if (gemm.product.rows < kRowsToRepayCopy) return Copy::Never;
  if (stride_along(tree, load, gemm.columns) != 1 || gemm.interleaves(load)) return Copy::EachChunk;
  return tree.tensor(load.name()).role == Role::Input ? Copy::Optional : Copy::Never;
}

GemmForm as_gemm(const Draft& draft, const Stage& reduction, const Axis& axis_of_vectors) {
  const LoopTree& tree = draft.tree();
  GemmForm gemm{reduction, axis_of_vectors};
  const Expr written = separate_groups(gemm, written_element(tree, reduction));
  const Stage& stage = gemm.stage;
  const Axis& columns = gemm.columns;
  const std::vector<Expr> loads = stage.loads();
  const Contraction contraction = contraction_along(stage, columns);
  gemm.column_operands = contraction.column_operands;

  // A chunk's part of a computed operand is a box, which stays tight only over the last two axes of a window,
  // or over axes that count through one of its dimensions together.
  const bool reads_stage =
      std::ranges::any_of(loads, [&](const Expr& load) { return is_computed_in_run(tree, load.name()); });
  std::vector<Axis> innermost_first = in_memory_order(tree, written, stage.axes);
  std::ranges::reverse(innermost_first);
  for (const Axis& axis : innermost_first) {
    if (axis.name == columns.name) continue;
    const auto slides = [&](const Expr& load) { return slides_along(stage, load, axis); };
    const auto counts_on = [&](const Expr& load) { return shares_index(load, axis, gemm.rows.front()); };
    const bool keeps_box = gemm.rows.empty() || std::ranges::any_of(loads, counts_on) ||
                           (gemm.rows.size() == 1 && std::ranges::any_of(loads, slides));
    // The rows are fused into one loop, which would run over the unused room after an open axis.
    const bool follows_on =
        std::ranges::none_of(gemm.rows, [](const Axis& row) { return row.bound.has_value(); });
    const bool is_row = is_among(axis, contraction.rows) && (!reads_stage || keeps_box) && follows_on;
    std::vector<Axis>& group = is_row ? gemm.rows : gemm.batch;
    group.insert(group.begin(), axis);
  }

  cycles::Product& product = gemm.product;
  const std::vector<Axis> reduced = real_axes(reduction_axes(stage));
  product.batch = points_of(gemm.batch);
  product.rows = element_count(extents_of(gemm.rows));
  product.columns = columns.extent;
  product.is_grouped = gemm.groups.has_value();
  product.depth = element_count(extents_of(reduced));
  product.registers_per_sum = registers_per_sum(stage);
  const bool sums = stage.reduction && stage.reduction->combiner.builtin() == Op::Add;
  // A vector that is converted as it is loaded needs no register of its own.
  const std::optional<Factors> factors = factors_of(stage, stage.values.front(), columns.name);
  const bool only_converts = factors && factors->row.is_load() && factors->column.op() == Op::Cast &&
                             factors->column.arg(0).is_load();
  product.spare_registers = sums && (operation_cost(stage.values) <= 1 || only_converts) ? 0 : 2;
  product.lanes = draft.lanes(stage);
  if (factors && !gemm.column_operands.empty())
    product.narrowness = std::min(
        1.0, static_cast<double>(size_of(gemm.column_operands.front().type())) / lane_bytes(stage.values));
  const auto scattered = static_cast<double>(2 * product.lanes);
  product.stores_per_vector = stride_along(tree, written, columns) == 1 ? 1 : scattered;
  product.loads_per_vector = 0;
  for (const Expr& load : loads) {
    const bool varies = mentions(load, columns.name);
    (varies ? product.column_operand_bytes : product.row_operand_bytes) += bytes_read(tree, gemm, load);
    product.computes_rows = product.computes_rows || (!varies && is_prologue(draft, stage, load));
    // A block's scale is loaded once for many steps.
    const auto moves = [&](const Axis& axis) { return mentions(load, axis.name); };
    const bool is_for_block = reduced.size() > 1 && moves(reduced.front()) &&
                              std::none_of(reduced.begin() + 1, reduced.end(), moves);
    if (!varies || (is_for_block && gemm.column_operands.size() > 1)) continue;
    const Copy copy = copy_policy(tree, gemm, load);
    const bool contiguous = copy != Copy::Never || stride_along(tree, load, columns) == 1;
    product.loads_per_vector += contiguous ? 1 : scattered;
    if (copy == Copy::EachChunk) product.loads_per_vector += scattered / static_cast<double>(product.rows);
  }
  return gemm;
}

std::vector<RatedGemm> rank_gemm_forms(const Draft& draft, const Stage& reduction) {
  if (is_known_at_load(draft.tree(), reduction.name())) return {};
  const std::vector<Axis> hinted = draft.hinted_axes(reduction, Hint::Kind::Vectorize);
  std::vector<RatedGemm> choices;
  for (const Axis& columns : real_axes(reduction.axes)) {
    if (!hinted.empty() && hinted.front().name != columns.name) continue;
    const GemmForm plain = as_gemm(draft, reduction, columns);
    // Where vectors would be gathered and never reused, the reduction's own axis serves them better.
    if (hinted.empty() &&
        plain.product.loads_per_vector > static_cast<double>(plain.product.lanes * plain.product.rows))
      continue;
    std::vector<GemmForm> forms = with_instructions(draft, plain);
    forms.push_back(plain);
    if (draft.packing == Packing::ForAllShapes && has_large_weights(draft, plain))
      forms = best_for_any_rows(std::move(forms), draft.target());
    for (GemmForm& gemm : forms) {
      if (!cycles::tile_widths(gemm.product, draft.target()).empty())
        choices.push_back(rated(draft, std::move(gemm)));
    }
  }
  const auto keeps_packing = [](const RatedGemm& choice) { return choice.gemm.product.packed_vectors > 0; };
  if (std::ranges::any_of(choices, keeps_packing)) std::erase_if(choices, std::not_fn(keeps_packing));
  std::ranges::stable_sort(choices, {}, [](const RatedGemm& choice) { return choice.tiling.cycles; });
  return choices;
}

void require_registers(Draft& draft, const cycles::Product& product, const Expr& rows, const Expr& vectors) {
  draft.require(cycles::registers_for(product, rows, vectors) <= draft.target().vector_registers);
}

void require_sums_in_flight(Draft& draft, const Expr& sums, int64_t suggested_sums) {
  draft.require(sums >= std::min<int64_t>(draft.target().fma_in_flight, suggested_sums));
}

std::optional<Symbol> pack_operand(Draft& draft, const GemmForm& gemm, const Expr& load, const Expr& width,
                                   const std::vector<ComputeSite>& compute_sites, bool is_reused) {
  const Copy copy = copy_policy(draft.tree(), gemm, load);
  std::optional<Interleaving> interleaving;
  if (gemm.interleaves(load)) interleaving = {gemm.depth(), gemm.product.instruction->interleave()};
  if (copy == Copy::AtLoad)
    return read_panels(draft, gemm.stage, load, gemm.columns, width, {}, boolean(true), interleaving);
  if (copy == Copy::Never) return std::nullopt;
  const bool is_large = gemm.product.column_operand_bytes > static_cast<double>(draft.target().l1_bytes);
  const Expr when = copy == Copy::EachChunk ? boolean(true)
                                            : draft.flag({HoleRole::Kind::Location, gemm.stage.name()},
                                                         load.name().str() + ".copy", is_large || is_reused);
  read_panels(draft, gemm.stage, load, gemm.columns, width, compute_sites, when, interleaving);
  return std::nullopt;
}

}  // namespace lw::rules
