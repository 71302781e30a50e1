#include "search/rules/transform_chain.h"

#include <algorithm>

namespace lw {
namespace {

/// The one read of another stage that runs with `reader`, if nothing else reads that stage.
std::optional<Expr> only_source(const LoopTree& tree, const Stage& reader) {
  std::vector<Expr> loads = reader.loads();
  std::erase_if(loads, [&](const Expr& load) {
    return !tree.storage.contains(load.name()) || is_known_at_load(tree, load.name());
  });
  if (loads.size() != 1) return std::nullopt;
  const Stage& source = tree.find_block(loads.front().name()).block->stage;
  if (source.is_recurrence() || tree.readers_of(source).size() != 1) return std::nullopt;
  return loads.front();
}

const Stage& stage_behind(const LoopTree& tree, const Expr& load) {
  return tree.find_block(load.name()).block->stage;
}

/// Whether the last two indices are the stage's last two axes.
bool keeps_rows_and_columns(const Stage& stage, const Expr& load) {
  const std::vector<Expr> axes = vars_of(stage.axes);
  return axes.size() > 2 && load.args().size() == axes.size() &&
         std::equal(axes.end() - 2, axes.end(), load.args().end() - 2);
}

}  // namespace

std::optional<TransformChain> chain_ending_in(const Draft& draft, const Stage& reader) {
  const LoopTree& tree = draft.tree();
  std::optional<Expr> load = only_source(tree, reader);
  if (!load || reader.reduction || draft.has_loop_hints(reader)) return std::nullopt;
  const auto is_transform = [&](const Stage& stage) {
    return draft.has_hint(stage.name(), Hint::Kind::Unroll);
  };

  TransformChain chain{.indices = load->args()};
  while (is_transform(stage_behind(tree, *load))) {
    const Stage& stage = chain.after.emplace_back(stage_behind(tree, *load));
    load = only_source(tree, stage);
    if (!load || !keeps_rows_and_columns(stage, *load) || draft.has_hint(stage.name(), Hint::Kind::Root))
      return std::nullopt;
  }
  chain.product = stage_behind(tree, *load);
  if (chain.after.empty() || !chain.product.reduction ||
      draft.has_hint(chain.product.name(), Hint::Kind::Root))
    return std::nullopt;

  load = only_source(tree, chain.product);
  if (!load || std::ranges::count(load->args(), chain.rows().var()) != 1 ||
      !is_transform(stage_behind(tree, *load)))
    return std::nullopt;
  do {
    chain.before.push_back(stage_behind(tree, *load));
    load = only_source(tree, chain.before.back());
  } while (load && keeps_rows_and_columns(chain.before.back(), *load));
  return chain;
}

}  // namespace lw
