#include "compiler/lower/build_launch.h"

#include <algorithm>

#include "compiler/lower/build_nest.h"
#include "compiler/lower/thread_nest.h"

namespace lw::lower {

namespace {

/// Each thread runs the merged stages of a recurrence for its own sequences, just as a core would.
Body launch_of_system(const LoopTree& tree, const TreeNode& nest, const Addressing& addressing,
                      std::vector<Buffer>& buffers) {
  Launch launch{1, 1, build_nest(tree, nest, addressing, buffers, Summation::Machine::Gpu)};
  rewrite(launch.body, [&](Stmt stmt) {
    if (For* loop = stmt.as<For>(); loop != nullptr && is_bound(loop->kind)) {
      int64_t& count = loop->kind == LoopKind::Blocks ? launch.blocks : launch.threads;
      loop->stride = std::exchange(count, count * loop->end.value().integer());
    }
    return just(std::move(stmt));
  });
  return just(std::move(launch));
}

}  // namespace

Body build_launch(const LoopTree& tree, const TreeNode& nest, const Addressing& addressing,
                  std::vector<Buffer>& buffers) {
  const PlacedBlock root = owner_of(tree, nest);
  if (root.block->is_merged) return launch_of_system(tree, nest, addressing, buffers);
  LaunchScope scope{.tree = tree,
                    .addressing = addressing,
                    .buffers = buffers,
                    .threads = own_extent(root, LoopKind::Threads)};
  std::vector<Symbol> shared;
  for (PlacedBlock& placed : tree.blocks()) {
    if (!placed.block->is_cooperative || placed.path.front() != nest.loop()) continue;
    scope.threads = std::max(scope.threads, own_extent(placed, LoopKind::Threads));
    std::ranges::copy(placed.block->stage.outputs, std::back_inserter(shared));
    scope.cooperative.push_back(std::move(placed));
  }

  const size_t declared = buffers.size();
  Body body = build_thread_nest(scope, nest);
  for (const Buffer& buffer : std::span(buffers).subspan(declared)) {
    if (buffer.place == Buffer::Place::Block) shared.push_back(buffer.name);
  }
  for (const Symbol name : shared) body = just(Allocate{name, false, std::move(body)});
  return just(Launch{own_extent(root, LoopKind::Blocks), scope.threads, std::move(body)});
}

}  // namespace lw::lower
