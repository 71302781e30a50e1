#include "search/rules/roles.h"

#include <algorithm>

#include "ir/simplify.h"
#include "search/rules/access.h"
#include "search/rules/panels.h"

namespace lw {
namespace {

// Copying an operand into panels pays if each element is then used by this many rows.
constexpr int64_t kRowsToRepayCopy = 8;
constexpr double kScatteredSlowdown = 2;

double bytes_read(const LoopTree& tree, const Roles& roles, const Expr& load) {
  auto bytes = static_cast<double>(element_count(tree.tensor(load.name()).shape) * size_of(load.type()));
  for (const Axis& axis : roles.batch) {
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
bool broadcasts_scattered_weights(const Draft& draft, const Roles& roles) {
  const LoopTree& tree = draft.tree();
  const std::vector<Axis> reduced = real_axes(reduction_axes(roles.stage));
  return !reduced.empty() && std::ranges::any_of(roles.stage.loads(), [&](const Expr& load) {
    return !mentions(load, roles.columns.name) && is_known_at_load(tree, load.name()) &&
           stride_along(tree, load, reduced.back()) != 1 &&
           element_count(tree.tensor(load.name()).shape) * size_of(load.type()) > draft.target().l2_bytes;
  });
}

/// Separates the groups from the columns, if there are any. Returns the element that the stage then writes.
Expr separate_groups(Roles& roles, Expr written) {
  Stage& stage = roles.stage;
  Axis& columns = roles.columns;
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
  roles.groups = groups;

  Ranges ranges;
  for (const Axis& axis : {groups, columns}) ranges.set(axis.name, {0, axis.extent - 1});
  const Substitution whole{{columns.name, groups.var() * size + columns.var()}};
  for (Expr& value : stage.values) value = simplify(substitute(value, whole), ranges);
  return substitute(written, whole);
}

}  // namespace

Copy copy_policy(const LoopTree& tree, const Roles& roles, const Expr& load) {
  if (!can_read_panels(roles.stage, load, roles.columns)) return Copy::Never;
  if (is_known_at_load(tree, load.name())) return Copy::AtLoad;
  if (roles.product.rows < kRowsToRepayCopy) return Copy::Never;
  if (stride_along(tree, load, roles.columns) != 1) return Copy::EachChunk;
  return tree.tensor(load.name()).role == Role::Input ? Copy::Optional : Copy::Never;
}

Roles assign_roles(const Draft& draft, const Stage& reduction, const Axis& axis_of_vectors) {
  const LoopTree& tree = draft.tree();
  Roles roles{reduction, axis_of_vectors};
  const Expr written = separate_groups(roles, written_element(tree, reduction));
  const Stage& stage = roles.stage;
  const Axis& columns = roles.columns;
  const std::vector<Expr> loads = stage.loads();
  std::ranges::copy_if(loads, std::back_inserter(roles.column_operands),
                       [&](const Expr& load) { return mentions(load, columns.name); });

  // A chunk's part of a computed operand is a box, which stays tight only over the last two axes of a window,
  // or over axes that count through one of its dimensions together.
  const bool reads_stage =
      std::ranges::any_of(loads, [&](const Expr& load) { return is_computed_in_run(tree, load.name()); });
  std::vector<Axis> innermost_first = in_memory_order(tree, written, stage.axes);
  std::ranges::reverse(innermost_first);
  for (const Axis& axis : innermost_first) {
    if (axis.name == columns.name) continue;
    const auto uses = [&](const Expr& load) { return mentions(load, axis.name); };
    const auto slides = [&](const Expr& load) { return slides_along(stage, load, axis); };
    const auto counts_on = [&](const Expr& load) { return shares_index(load, axis, roles.rows.front()); };
    const bool keeps_box = roles.rows.empty() || std::ranges::any_of(loads, counts_on) ||
                           (roles.rows.size() == 1 && std::ranges::any_of(loads, slides));
    const bool is_row =
        axis.extent > 1 && std::ranges::none_of(roles.column_operands, uses) && (!reads_stage || keeps_box);
    std::vector<Axis>& group = is_row ? roles.rows : roles.batch;
    group.insert(group.begin(), axis);
  }

  Product& product = roles.product;
  const std::vector<Axis> reduced = real_axes(reduction_axes(stage));
  product.batch = points_of(roles.batch);
  product.rows = element_count(extents_of(roles.rows));
  product.columns = columns.extent;
  product.is_grouped = roles.groups.has_value();
  product.depth = element_count(extents_of(reduced));
  product.registers_per_sum = registers_per_sum(stage);
  const bool sums = stage.reduction && stage.reduction->combiner.builtin() == Op::Add;
  product.spare_registers = sums && operation_cost(stage.values) <= 1 ? 0 : 2;
  product.lanes = draft.lanes(stage.values[0].type());
  const auto is_weight = [&](const Expr& load) { return is_known_at_load(tree, load.name()); };
  if (draft.panel_width > 0 && std::ranges::all_of(roles.column_operands, is_weight))
    product.packed_vectors = ceil_div(draft.panel_width, product.lanes);
  const auto scattered = static_cast<double>(2 * product.lanes);
  product.stores_per_vector = stride_along(tree, written, columns) == 1 ? 1 : scattered;
  product.loads_per_vector = 0;
  for (const Expr& load : loads) {
    const bool varies = mentions(load, columns.name);
    (varies ? product.column_operand_bytes : product.row_operand_bytes) += bytes_read(tree, roles, load);
    product.computes_rows = product.computes_rows || (!varies && is_prologue(draft, stage, load));
    if (!varies) continue;
    const Copy copy = copy_policy(tree, roles, load);
    const bool contiguous = copy != Copy::Never || stride_along(tree, load, columns) == 1;
    product.loads_per_vector += contiguous ? 1 : scattered;
    if (copy == Copy::EachChunk) product.loads_per_vector += scattered / static_cast<double>(product.rows);
  }
  return roles;
}

std::vector<RatedRoles> rate_roles(const Draft& draft, const Stage& reduction) {
  if (is_known_at_load(draft.tree(), reduction.name())) return {};
  const std::vector<Axis> hinted = draft.hinted_axes(reduction, Hint::Kind::Vectorize);
  std::vector<RatedRoles> choices;
  for (const Axis& columns : real_axes(reduction.axes)) {
    if (!hinted.empty() && hinted.front().name != columns.name) continue;
    const Roles roles = assign_roles(draft, reduction, columns);
    const Product& product = roles.product;
    if (tile_widths(product, draft.target()).empty()) continue;
    // Where vectors would be gathered and never reused, the reduction's own axis serves them better.
    if (hinted.empty() && product.loads_per_vector > static_cast<double>(product.lanes * product.rows))
      continue;
    Tiling tiling = choose_tiling(product, draft.target());
    // A transposing copy takes a cycle an element, which no multiply-add hides.
    for (const Expr& load : roles.column_operands) {
      if (copy_policy(draft.tree(), roles, load) == Copy::EachChunk)
        tiling.cycles +=
            product.batch * static_cast<double>(product.columns * product.depth * tiling.row_blocks);
    }
    if (broadcasts_scattered_weights(draft, roles)) tiling.cycles *= kScatteredSlowdown;
    choices.push_back({roles, tiling});
  }
  std::ranges::stable_sort(choices, {}, [](const RatedRoles& choice) { return choice.tiling.cycles; });
  return choices;
}

std::optional<Symbol> pack_operand(Draft& draft, const Roles& roles, const Expr& load, const Expr& width,
                                   const std::vector<Home>& homes) {
  const Copy copy = copy_policy(draft.tree(), roles, load);
  if (copy == Copy::AtLoad) return read_panels(draft, roles.stage, load, roles.columns, width);
  if (copy == Copy::Never) return std::nullopt;
  const bool is_large = roles.product.column_operand_bytes > static_cast<double>(draft.target().l1_bytes);
  const Expr when = copy == Copy::EachChunk ? boolean(true)
                                            : draft.flag({HoleRole::Kind::Location, roles.stage.name()},
                                                         load.name().str() + ".copy", is_large);
  read_panels(draft, roles.stage, load, roles.columns, width, homes, when);
  return std::nullopt;
}

}  // namespace lw
