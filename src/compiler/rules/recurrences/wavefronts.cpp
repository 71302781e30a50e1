#include "compiler/rules/recurrences/wavefronts.h"

namespace lw::rules {

std::vector<Symbol> cut_into_tiles(Draft& draft, const std::vector<Symbol>& loops,
                                   const std::vector<Expr>& sizes, std::string_view role) {
  std::vector<Symbol> tiles;
  for (size_t i = 0; i < loops.size(); ++i)
    draft.add(step::Split{loops[i], sizes[i], tiles.emplace_back(loops[i].dot(role)), loops[i]});
  std::vector<Symbol> order = tiles;
  order.insert(order.end(), loops.begin(), loops.end());
  if (loops.size() > 1) draft.add(step::Reorder{order});
  return tiles;
}

void run_in_wavefronts(Draft& draft, Symbol stage, Symbol first, Symbol second, double cycles) {
  const Target& target = draft.target();
  if (target.threads == 1 || cycles < kForksInWavefronts * target.costs.fork) return;
  draft.only_where(draft.flag({HoleRole::Kind::Parallel, stage}, "wavefronts", true), [&] {
    draft.add(step::Skew{second, 1, first});
    draft.add(step::Reorder{{second, first}});
    draft.add(step::Parallel{{first}});
  });
}

}  // namespace lw::rules
