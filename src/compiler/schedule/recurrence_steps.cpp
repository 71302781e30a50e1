// The steps that take a part of a recurrence's work out of its inner loops.

#include <algorithm>
#include "compiler/ir/masks.h"
#include "compiler/ir/simplify.h"
#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/tree_edits.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

/// Makes a block, and copies of some loops round it, the first thing that `site` does.
void insert_stage(LoopTree& tree, Symbol site, Block block, std::span<const Loop* const> originals,
                  DType type) {
  const Symbol name = block.stage.name();
  const Shape shape = extents_of(block.stage.axes);
  block.is_merged = block.stage.is_in_system = true;
  block.stage.shared_axes.clear();

  std::vector<Loop> loops;
  Substitution renamed;
  for (const Loop* original : originals) {
    const std::string prefix = original->owner.str() + ".";
    const std::string& old_name = original->var.str();
    const Symbol var = name.dot(old_name.starts_with(prefix) ? old_name.substr(prefix.size()) : old_name);
    require_unused(tree, var);
    if (std::ranges::count(loops, var, &Loop::var) > 0) fail("there would be two loops {}", var);
    loops.push_back({.var = var, .extent = original->extent, .owner = name, .reduces = original->reduces});
    renamed.emplace_back(original->var, Expr::var(var));
  }
  for (Expr& binding : block.bindings) binding = substitute(binding, renamed);
  for (Expr& guard : block.guards) guard = substitute(guard, renamed);
  TreeNode nest = std::move(block);
  for (; !loops.empty(); loops.pop_back()) {
    loops.back().body.push_back(std::move(nest));
    nest = std::move(loops.back());
  }
  add_temporary(tree, {name, Role::Temporary, type, shape, row_major_strides(shape)});
  std::vector<TreeNode>& body = tree.loop(site).body;
  body.insert(body.begin(), std::move(nest));
}

/// The axis that a loop runs over as it was written.
size_t axis_of(const Block& block, const Loop& loop) {
  for (size_t d = 0; d < block.stage.axes.size(); ++d) {
    const Linear binding = Linear::of(block.bindings[d]);
    if (binding.terms.size() == 1 && std::abs(binding.slope(loop.var).value_or(0)) == 1) return d;
  }
  fail("the loops of {} are already reshaped; take this step first", block.stage.name());
}

/// Where a term's reads stop being of earlier tiles.
struct EarlyTerms {
  std::vector<Expr> firsts;
  std::vector<Expr> ends;
};

/// Gives the block a further variable for each axis that runs inside `inside`: its value at the tile's start.
EarlyTerms find_early_terms(const LoopTree& tree, Block& block, const Loop& site,
                            std::span<const Loop* const> inside) {
  const Symbol step = reduction_of(block.stage).axes.front().name;
  Substitution at_start;
  for (const Loop* loop : inside) at_start.emplace_back(loop->var, 0);
  EarlyTerms early;
  for (size_t d = 0; d < block.stage.axes.size(); ++d) {
    const Axis axis = block.stage.axes[d];
    const Axis start{block.stage.name().dot(fmt::format("%start{}", block.loop_axes.size())), axis.extent};
    const Expr first_point = substitute(block.bindings[d], at_start);
    if (first_point == block.bindings[d]) continue;
    for (const Expr& load : block.stage.loads()) {
      const Role role = tree.tensor(load.name()).role;
      if (role == Role::Input || role == Role::Constant || d >= load.args().size() ||
          std::ranges::count(tree.find_block(load.name()).path, &site) == 0)
        continue;
      Linear slack =
          Linear::of(axis.is_backward ? load.arg(d) - start.var() - 1 : start.var() - 1 - load.arg(d));
      const int64_t slope = slack.slope(step).value_or(0);
      if (std::abs(slope) != 1 || contains(load.arg(d), Op::Load)) continue;
      const Expr limit =
          Linear{.constant = slope < 0 ? 1 : 0}.add(slack.add_term(Expr::var(step), -slope), -slope).expr();
      std::vector<Expr>& side = slope < 0 ? early.ends : early.firsts;
      if (std::ranges::count(side, limit) == 0) side.push_back(limit);
    }
    block.loop_axes.push_back(start);
    block.bindings.push_back(first_point);
  }
  return early;
}

Expr extreme_of(Op op, const std::vector<Expr>& values) {
  Expr result = values.front();
  for (const Expr& value : std::span(values).subspan(1)) result = Expr::make(op, {result, value});
  return result;
}

/// The block under another name, with only those of its terms of which some tests hold.
Block part_of(Block block, Symbol name, const std::vector<Expr>& tests) {
  Stage& stage = block.stage;
  std::optional<Expr> mask = mask_of(stage);
  const Expr term = mask ? stage.values.front().arg(1) : stage.values.front();
  for (const Expr& test : tests) mask = mask ? *mask && test : test;
  stage.values = {select(mask.value_or(boolean(true)), term, reduction_of(stage).combiner.initial.front())};
  if (name == stage.name()) return block;
  stage.outputs = {name};
  block.results = {Expr::var(reduction_of(stage).combiner.accumulated.front(), term.type())};
  block.caches_writes = false;
  return block;
}

}  // namespace

void apply(LoopTree& tree, const step::Hoist& hoist) {
  const Path to_loop = tree.path_to(hoist.loop);
  const Loop& loop = *to_loop.back();
  const PlacedBlock placed = tree.find_block(loop.owner);
  const Block& reader = *placed.block;
  if (reader.stage.reduction || !reader.stage.is_recurrence() || loop.is_shared || to_loop.size() < 2)
    fail("{} must be an inner loop of a recurrence that has no reduction", loop.var);
  for (const Loop* each : placed.path) {
    require_plain(*each);
    if (each->body.size() > 1 && !each->is_shared)
      fail("a stage is computed at {}; place it afterwards", each->var);
  }
  if (placed.path.size() != reader.bindings.size())
    fail("the loops of {} are already reshaped; take this step first", loop.owner);
  const Symbol steady = reader.stage.axes[axis_of(reader, loop)].name;
  const std::vector<Expr> loads = reader.loads_of({.outputs = {hoist.tensor}});
  const auto load = std::ranges::find_if(loads, [&](const Expr& each) {
    return !mentions(each, steady) && loads_in(each).size() == 1 && !contains(each, Op::CheckIndex);
  });
  if (load == loads.end()) fail("no read of {} stays the same along {}", hoist.tensor, loop.var);

  Block copy{.stage = {.outputs = {hoist.copy}}, .guards = reader.guards};
  Path inner;
  for (size_t depth = 0; depth < placed.path.size(); ++depth) {
    const size_t d = axis_of(reader, *placed.path[depth]);
    const bool is_outer = depth + 1 < to_loop.size();
    if (!is_outer && !mentions(*load, reader.stage.axes[d].name)) {
      std::erase_if(copy.guards, [&](const Expr& guard) { return mentions(guard, placed.path[depth]->var); });
      continue;
    }
    copy.stage.axes.push_back(reader.stage.axes[d]);
    copy.bindings.push_back(reader.bindings[d]);
    if (!is_outer) inner.push_back(placed.path[depth]);
  }
  // The selects that protect the read may depend on the loop, so the copy tests for itself.
  const Tensor& source = tree.tensor(hoist.tensor);
  Expr is_inside = boolean(true);
  for (size_t d = 0; d < source.shape.size(); ++d)
    is_inside = is_inside && load->arg(d) >= 0 &&
                load->arg(d) < (source.unpadded ? source.unpadded->sizes[d] : source.shape[d]);
  copy.stage.values = {
      simplify(select(is_inside, *load, constant(load->type(), 0)), ranges_of(copy.stage.axes))};

  const Expr from_copy = Expr::load(hoist.copy, load->type(), vars_of(copy.stage.axes));
  Block& changed = tree.block(loop.owner);
  for (Expr& value : changed.stage.values)
    value = rewrite(value, [&](const Expr& expr) { return expr == *load ? from_copy : expr; });
  changed.is_merged = changed.stage.is_in_system = true;
  for (const Loop* outer : std::span(to_loop).first(to_loop.size() - 1))
    tree.loop(outer->var).is_shared = true;
  const Symbol site = to_loop[to_loop.size() - 2]->var;
  const Symbol owner = loop.owner;
  insert_stage(tree, site, std::move(copy), inner, load->type());
  // It goes just before its reader, since stages of the same system may come before that.
  Loop& parent = tree.loop(site);
  std::rotate(parent.body.begin(), parent.body.begin() + 1, nest_of(parent, owner));
}

void apply(LoopTree& tree, const step::Precompute& precompute) {
  const PlacedBlock placed = tree.find_block(precompute.stage);
  Block whole = *placed.block;
  const Stage& stage = whole.stage;
  const std::optional<Op> op = stage.reduction ? stage.reduction->combiner.builtin() : std::nullopt;
  if (!op || !stage.is_in_system || reduction_of(stage).axes.size() != 1 ||
      is_half(stage.values.front().type()))
    fail("{} must be a sum, product, max or min over one axis, inside a recurrence, and not of 16-bit floats",
         stage.name());
  const auto site = std::ranges::find(placed.path, precompute.loop, &Loop::var);
  if (site == placed.path.end() || !(*site)->is_shared)
    fail("{} is not a loop that {} shares with the rest of its recurrence", precompute.loop, stage.name());
  if (whole.bindings[stage.axes.size()] != Expr::var(placed.path.back()->var))
    fail("the loops of {} are already reshaped; take this step first", stage.name());
  const Path inside(site + 1, placed.path.end());
  const Path own(placed.path.begin() + static_cast<std::ptrdiff_t>(attach_depth(placed)), placed.path.end());
  const Symbol innermost_shared = placed.path[attach_depth(placed) - 1]->var;
  if (own.front()->is_shared) fail("{} is the last stage of its loops", stage.name());
  for (const Loop* loop : inside) {
    if (loop->body.size() > 1 && !loop->is_shared)
      fail("a stage is computed at {}; place it afterwards", loop->var);
  }

  const auto [firsts, ends] = find_early_terms(tree, whole, **site, inside);
  if (firsts.empty() && ends.empty())
    fail("the terms of {} do not reach into earlier iterations of it", stage.name());
  const Expr step = reduction_of(stage).axes.front().var();
  std::vector<Expr> after;
  after.reserve(firsts.size());
  for (const Expr& first : firsts) after.push_back(first <= step);
  std::vector<Expr> early = after;
  for (const Expr& end : ends) early.push_back(step < end);
  if (!ends.empty()) after.push_back(extreme_of(Op::Min, ends) <= step);
  const std::vector<Expr> before =
      firsts.empty() ? std::vector<Expr>() : std::vector{step < extreme_of(Op::Max, firsts)};

  // The other terms may lie on both sides of the early ones. Each side gets a loop of its own.
  const bool has_two_sides = !firsts.empty() && !ends.empty();
  const Symbol other_side = precompute.early.dot("before");
  const DType type = stage.values.front().type();
  Block late = part_of(whole, stage.name(), ends.empty() ? before : after);
  late.caches_writes = true;
  late.results = {
      Expr::make(*op, {Expr::load(precompute.early, type, vars_of(stage.axes)), late.results.front()})};
  if (has_two_sides)
    late.results = {
        Expr::make(*op, {Expr::load(other_side, type, vars_of(stage.axes)), late.results.front()})};

  // Inserting a stage moves the loops, so the copies are made of values.
  std::vector<Loop> headers;
  for (const Loop* loop : inside)
    headers.push_back(
        {.var = loop->var, .extent = loop->extent, .owner = loop->owner, .reduces = loop->reduces});
  Path originals;
  for (const Loop& header : headers) originals.push_back(&header);
  tree.block(precompute.stage) = std::move(late);
  if (has_two_sides) {
    insert_stage(tree, innermost_shared, part_of(whole, other_side, before),
                 std::span(originals).last(own.size()), type);
    Loop& parent = tree.loop(innermost_shared);
    std::rotate(parent.body.begin(), parent.body.begin() + 1, nest_of(parent, stage.name()));
  }
  insert_stage(tree, precompute.loop, part_of(whole, precompute.early, early), originals, type);
}

}  // namespace lw::inline schedule
