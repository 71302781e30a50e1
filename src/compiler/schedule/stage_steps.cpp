#include <algorithm>
#include <unordered_map>

#include "compiler/ir/masks.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/operand_values.h"
#include "compiler/schedule/tree_edits.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

// Inlining shares nodes, so a chain of stages can double an expression with each.
constexpr int64_t kMaxInlinedSize = 4096;

Substitution axes_at(const Stage& stage, const std::vector<Expr>& indices) {
  Substitution values;
  for (size_t d = 0; d < indices.size(); ++d) values.emplace_back(stage.axes[d].name, indices[d]);
  return values;
}

/// Replaces each read of one of `stage`'s outputs by `replacement(read, which output)`.
void replace_reads(Block& reader, const Stage& stage,
                   const std::function<Expr(const Expr&, size_t)>& replacement) {
  // Equal reads get one node, so that a chain of stages that each read their input twice stays small.
  std::unordered_map<Expr, Expr> replaced;
  const auto rule = [&](const Expr& expr) {
    const auto output = expr.is_load() ? std::ranges::find(stage.outputs, expr.name()) : stage.outputs.end();
    if (output == stage.outputs.end()) return expr;
    if (!replaced.contains(expr)) replaced.emplace(expr, replacement(expr, output - stage.outputs.begin()));
    return replaced.at(expr);
  };
  for (Expr& value : reader.stage.values) value = rewrite(value, rule);
  for (Expr& result : reader.results) result = rewrite(result, rule);
}

/// The indices at which a map reads a reduction, if it is always the same element and always a real one.
std::vector<Expr> only_read(const Block& block, const Stage& reduction) {
  const Stage& reader = block.stage;
  const std::vector<Expr> reads = block.loads_of(reduction);
  const std::vector<Expr>& indices = reads.front().args();
  bool pointwise = std::ranges::all_of(reads, [&](const Expr& read) { return read.args() == indices; });
  Ranges ranges;
  for (const Axis& axis : reader.axes) ranges.set(axis.name, {0, std::max<int64_t>(axis.extent, 1) - 1});
  for (size_t d = 0; d < indices.size(); ++d) {
    const Interval values = ranges.of(indices[d]);
    pointwise = pointwise && values.lo >= 0 && values.hi < reduction.axes[d].extent &&
                !contains(indices[d], Op::Load) && !contains(indices[d], Op::CheckIndex);
  }
  if (!pointwise) fail("{} does not read exactly one element of it; use compute ... at", reader.name());
  return indices;
}

void inline_reduction(LoopTree& tree, const Block& source, Reduction reduction) {
  const std::vector<PlacedBlock> readers = tree.readers_of(source.stage);
  if (readers.size() != 1 || readers[0].block->stage.reduction || readers[0].block->stage.is_recurrence()) {
    fail("a reduction can move only into a single reader that is a plain map; use compute ... at");
  }
  require_untouched(readers[0]);
  Block merged = *readers[0].block;
  if (tree.tensor(merged.stage.name()).role == Role::Temporary &&
      std::ranges::count(tree.root.stored, merged.stage.name()) == 0) {
    fail("{} is already placed; take this step first", merged.stage.name());
  }

  Substitution axes = axes_at(source.stage, only_read(merged, source.stage));
  for (Axis& axis : reduction.axes) {
    if (std::ranges::count(merged.stage.axes, axis.name, &Axis::name) == 0) continue;
    const Symbol renamed = source.stage.name().dot(axis.name.str());
    axes.emplace_back(std::exchange(axis.name, renamed), Expr::var(renamed));
  }
  replace_reads(merged, source.stage,
                [&](const Expr&, size_t output) { return substitute(source.results[output], axes); });
  merged.results = std::exchange(merged.stage.values, {});
  for (const Expr& value : source.stage.values) merged.stage.values.push_back(substitute(value, axes));
  merged.stage.reduction = std::move(reduction);
  merged.caches_writes = true;

  const Shape extents = extents_of(merged.stage.all_axes());
  merged.bindings.assign(extents.size(), 0);
  const auto place = tree.root.body.erase(nest_of(tree.root, merged.stage.name()));
  tree.root.body.insert(place, nest_with_new_names(tree, std::move(merged), extents));
}

/// How far a block reads along one dimension of a tensor, if an open size is known to decide that.
std::optional<Expr> bound_of_reads(const Block& reader, const Tensor& source, size_t dimension) {
  const std::vector<Expr> reads = reader.loads_of({.outputs = {source.name}});
  for (const Axis& axis : reader.stage.all_axes()) {
    if (axis.bound &&
        std::ranges::all_of(reads, [&](const Expr& read) { return read.arg(dimension) == axis.var(); }))
      return axis.bound;
  }
  const bool ends_early = source.unpadded && source.unpadded->sizes[dimension].op() != Op::Const;
  return ends_early ? std::optional(source.unpadded->sizes[dimension]) : std::nullopt;
}

}  // namespace

void apply(LoopTree& tree, const step::Inline& inlining) {
  const Block source = take_block(tree, inlining.stage);
  for (const Symbol output : source.stage.outputs) tree.storage.erase(output);
  if (source.stage.reduction) return inline_reduction(tree, source, *source.stage.reduction);
  for (TreeNode& node : tree.root.body) {
    for_each_block(node, [&](Block& reader) {
      if (reader.loads_of(source.stage).empty()) return;
      replace_reads(reader, source.stage, [&](const Expr& read, size_t output) {
        return substitute(source.stage.values[output], axes_at(source.stage, read.args()));
      });
      normalise_mask(reader.stage);
      for (const std::vector<Expr>* exprs : {&reader.stage.values, &reader.results}) {
        if (std::ranges::any_of(*exprs,
                                [](const Expr& expr) { return expr.tree_size() > kMaxInlinedSize; })) {
          fail("{} would have more than {} operations", reader.stage.name(), kMaxInlinedSize);
        }
      }
    });
  }
}

void apply(LoopTree& tree, const step::CacheRead& cache) {
  const Tensor source = tree.tensor(cache.tensor);
  Block& reader = tree.block(cache.reader);
  if (!reader.reads(source.name)) fail("{} does not read {}", cache.reader, source.name);
  if (std::ranges::count(reader.stage.outputs, source.name) > 0)
    fail("a recurrence cannot cache its own values");
  require_whole_before(tree, source.name, cache.reader);

  const Tensor copy{cache.copy, Role::Temporary, source.type, source.shape, row_major_strides(source.shape)};
  add_temporary(tree, copy);
  Stage stage{.outputs = {copy.name}};
  for (const int64_t extent : source.shape)
    stage.axes.push_back(
        {fmt::format("d{}", stage.axes.size()), extent, bound_of_reads(reader, source, stage.axes.size())});
  replace_reads(reader, {.outputs = {source.name}},
                [&](const Expr& read, size_t) { return copy(read.args()); });
  stage.values = {source(vars_of(stage.axes))};

  TreeNode nest = nest_with_new_names(tree, make_block(std::move(stage)), copy.shape);
  tree.root.body.insert(nest_of(tree.root, reader.stage.name()), std::move(nest));
}

void apply(LoopTree& tree, const step::Retype& retype) {
  const std::optional<DType> type = dtype_named(retype.type);
  if (!type) fail("{} is not a type", retype.type);
  Block& block = tree.block(retype.stage);
  const Stage stage = block.stage;
  require_temporary(tree, stage);
  if (stage.outputs.size() > 1 || stage.is_recurrence()) fail("{} is a tuple or a recurrence", stage.name());
  Tensor& tensor = *std::ranges::find(tree.tensors, stage.name(), &Tensor::name);
  if (!holds_values(*type, tensor(vars_of(stage.axes)), tree))
    fail("{} may not hold all the values of {}", retype.type, stage.name());

  Expr& stored = stage.reduction ? block.results.front() : block.stage.values.front();
  stored = Expr::cast(*type, stored);
  // A reduction that accumulated in place would now have the wrong type to do so.
  block.caches_writes = stage.reduction.has_value();
  const DType old_type = std::exchange(tensor.type, *type);
  for (TreeNode& node : tree.root.body) {
    for_each_block(node, [&](Block& reader) {
      replace_reads(reader, stage,
                    [&](const Expr& read, size_t) { return Expr::cast(read.type(), tensor(read.args())); });
      // The cast back to the old type is needless where another follows.
      const auto is_cast_back = [&](const Expr& expr) {
        return expr.op() == Op::Cast && expr.arg(0).is_load() && expr.arg(0).name() == tensor.name;
      };
      for (Expr& value : reader.stage.values) {
        value = rewrite(value, [&](const Expr& expr) {
          const bool casts_twice =
              expr.op() == Op::Cast && is_cast_back(expr.arg(0)) && expr.arg(0).type() == old_type;
          return casts_twice ? Expr::cast(expr.type(), expr.arg(0).arg(0)) : expr;
        });
      }
    });
  }
}

void apply(LoopTree& tree, const step::CacheWrite& cache) {
  Block& block = tree.block(cache.stage);
  if (!block.stage.reduction)
    fail("{} is not a reduction, so it writes each element once anyway", cache.stage);
  block.caches_writes = true;
}

}  // namespace lw::inline schedule
