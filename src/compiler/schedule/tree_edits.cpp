#include "compiler/schedule/tree_edits.h"

#include <algorithm>
#include <numeric>

#include "compiler/schedule/apply_step.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

std::string state_of(const Loop& loop) {
  return fmt::format("{}{}", is_bound(loop.kind) ? "bound to " : "", keyword_of(loop.kind));
}

}  // namespace

void substitute_inside(Loop& loop, const Substitution& values) {
  for (TreeNode& node : loop.body) {
    for_each_block(node, [&](Block& block) {
      for (Expr& binding : block.bindings) binding = substitute(binding, values);
      for (Expr& guard : block.guards) guard = substitute(guard, values);
    });
  }
}

void mark(LoopTree& tree, const std::vector<Symbol>& names, LoopKind kind) {
  for (const Symbol name : names) {
    Loop& loop = tree.loop(name);
    if (loop.kind != LoopKind::Serial) fail("{} is already {}", loop.var, state_of(loop));
    loop.kind = kind;
  }
}

void require_whole_before(const LoopTree& tree, Symbol tensor, Symbol reader) {
  const Role role = tree.tensor(tensor).role;
  if (role != Role::Temporary && role != Role::Output) return;
  if (role == Role::Temporary && std::ranges::count(tree.root.stored, tensor) == 0)
    fail("{} is already placed; take this step first", tensor);
  const Path source_path = tree.find_block(tensor).path;
  const Path reader_path = tree.find_block(reader).path;
  if (!source_path.empty() && !reader_path.empty() && source_path[0] == reader_path[0])
    fail("{} is merged with its reader; take this step first", tensor);
}

void require_plain(const Loop& loop) {
  if (loop.kind != LoopKind::Serial) fail("{} is already {}; do that last", loop.var, state_of(loop));
  if (loop.is_peeled()) fail("{} is already peeled; do that later", loop.var);
  require_no_sliding(loop);
}

void require_no_sliding(const Loop& loop) {
  if (loop.has_sliding_stage) fail("a stage slides along {}; place it afterwards", loop.var);
}

void require_unused(const LoopTree& tree, Symbol name) {
  if (tree.has_loop(name)) fail("there is already a loop {}", name);
}

void require_size(int64_t a, int64_t b) {
  if (a > kMaxElements / std::max<int64_t>(b, 1)) fail("a loop may have at most 2^40 iterations");
}

std::vector<Loop*> chain_through(LoopTree& tree, const std::vector<Symbol>& names) {
  Path deepest;
  size_t top = SIZE_MAX;
  for (const Symbol name : names) {
    if (std::ranges::count(names, name) > 1) fail("{} is named twice", name);
    Path path = tree.path_to(name);
    top = std::min(top, path.size() - 1);
    if (path.size() > deepest.size()) deepest = std::move(path);
  }
  for (const Symbol name : names) {
    if (std::ranges::count(deepest, name, &Loop::var) == 0)
      fail("{} is not around {}", name, deepest.back()->var);
  }
  std::vector<Loop*> chain;
  for (size_t depth = top; depth < deepest.size(); ++depth) {
    if (!chain.empty() && chain.back()->body.size() > 1) {
      fail("another stage is computed at {}, between these loops; place it afterwards", chain.back()->var);
    }
    chain.push_back(chain.empty() ? &tree.loop(deepest[top]->var) : chain.back()->body[0].loop());
  }
  return chain;
}

std::vector<TreeNode>::iterator child_with(Loop& loop, const std::function<bool(const Block&)>& wanted) {
  return std::ranges::find_if(loop.body, [&](TreeNode& child) {
    bool found = false;
    for_each_block(child, [&](const Block& block) { found = found || wanted(block); });
    return found;
  });
}

std::vector<TreeNode>::iterator nest_of(Loop& loop, Symbol stage) {
  return child_with(loop, [&](const Block& block) { return block.stage.name() == stage; });
}

void require_untouched(const PlacedBlock& placed) {
  const Block& block = *placed.block;
  bool untouched = placed.path.size() == block.bindings.size() && block.guards.empty();
  for (size_t d = 0; untouched && d < placed.path.size(); ++d) {
    const Loop& loop = *placed.path[d];
    untouched = block.bindings[d] == Expr::var(loop.var) && loop.owner == block.stage.name() &&
                loop.kind == LoopKind::Serial && loop.body.size() == 1 && loop.prefetched.empty() &&
                !loop.is_peeled();
  }
  if (!untouched) fail("the loops of {} are already scheduled; take this step first", block.stage.name());
}

Block take_block(LoopTree& tree, Symbol name) {
  const PlacedBlock placed = tree.find_block(name);
  Block block = *placed.block;
  require_temporary(tree, block.stage);
  if (block.stage.is_recurrence()) fail("{} reads its own values, so it is computed whole", name);
  require_untouched(placed);
  if (std::ranges::count(tree.root.stored, name) == 0) fail("{} is already placed", name);
  tree.root.body.erase(nest_of(tree.root, block.stage.name()));
  for (const Symbol output : block.stage.outputs) std::erase(tree.root.stored, output);
  return block;
}

TreeNode nest_with_new_names(const LoopTree& tree, Block block, const Shape& extents) {
  for (const Axis& axis : block.stage.all_axes()) {
    const Symbol name = block.stage.name().dot(axis.name.str());
    if (tree.has_loop(name)) fail("there is already a loop {}", name);
  }
  return make_nest(std::move(block), extents);
}

void add_guard(LoopTree& tree, Loop& loop, const Expr& guard) {
  if (!loop.is_shared) return tree.block(loop.owner).guards.push_back(guard);
  for (TreeNode& node : loop.body) for_each_block(node, [&](Block& block) { block.guards.push_back(guard); });
}

std::vector<Loop*> exact_chain(LoopTree& tree, const std::vector<Symbol>& names) {
  std::vector<Loop*> chain = chain_through(tree, names);
  if (chain.empty() || !std::ranges::equal(chain, names, {}, &Loop::var)) {
    fail("name loops that lie directly inside each other, outermost first; reorder them if need be");
  }
  for (const Loop* loop : chain) require_plain(*loop);
  return chain;
}

void add_temporary(LoopTree& tree, const Tensor& tensor) {
  if (std::ranges::count(tree.tensors, tensor.name, &Tensor::name) > 0)
    fail("there is already a tensor {}", tensor.name);
  tree.tensors.push_back(tensor);
  tree.root.stored.push_back(tensor.name);
  std::vector<size_t>& order = tree.storage[tensor.name].order;
  order.resize(tensor.shape.size());
  std::iota(order.begin(), order.end(), 0);
}

}  // namespace lw::inline schedule
