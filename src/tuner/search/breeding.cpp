#include "tuner/search/breeding.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace lw::search {
namespace {

using Kind = rules::HoleRole::Kind;

constexpr double kJumpChance = 0.3;
constexpr double kFactorMoveChance = 0.5;

bool chance(double probability, std::mt19937_64& random) {
  return std::bernoulli_distribution(probability)(random);
}

/// How often one hole of a kind is mutated. Sizes have many values to try, and switches only two.
double mutation_weight(Kind kind) {
  switch (kind) {
    case Kind::Tile:
    case Kind::Parallel:
    case Kind::Vector: return 2;
    case Kind::Unroll:
    case Kind::Location:
    case Kind::Other: break;
  }
  return 1;
}

/// Another of `size` positions: mostly an adjacent one.
int64_t moved(int64_t position, int64_t size, std::mt19937_64& random) {
  if (chance(kJumpChance, random)) {
    const int64_t other = std::uniform_int_distribution<int64_t>(0, size - 2)(random);
    return other < position ? other : other + 1;
  }
  return position == 0 || (position + 1 < size && chance(0.5, random)) ? position + 1 : position - 1;
}

double value_at(const autotune::Parameter& hole, int64_t position) {
  return static_cast<double>(hole.values[position].integer());
}

int64_t position_nearest(const autotune::Parameter& hole, double value) {
  int64_t best = 0;
  for (int64_t position = 1; position < hole.values.size(); ++position) {
    if (std::abs(value_at(hole, position) - value) < std::abs(value_at(hole, best) - value)) best = position;
  }
  return best;
}

std::vector<size_t> other_levels(const std::vector<rules::HoleRole>& roles, size_t hole) {
  std::vector<size_t> levels;
  if (roles[hole].tiled_loop.empty()) return levels;
  for (size_t other = 0; other < roles.size(); ++other) {
    if (other != hole && roles[other].tiled_loop == roles[hole].tiled_loop) levels.push_back(other);
  }
  return levels;
}

/// The groups of holes that are inherited together.
std::vector<std::vector<size_t>> genes_of(const std::vector<rules::HoleRole>& roles) {
  const bool has_stages = std::ranges::any_of(
      roles, [&](const rules::HoleRole& role) { return role.stage != roles.front().stage; });
  std::vector<std::vector<size_t>> genes;
  std::map<Symbol, size_t> named;
  for (size_t hole = 0; hole < roles.size(); ++hole) {
    const Symbol name = has_stages ? roles[hole].stage : roles[hole].tiled_loop;
    const size_t gene = name.empty() ? genes.size() : named.emplace(name, genes.size()).first->second;
    if (gene == genes.size()) genes.emplace_back();
    genes[gene].push_back(hole);
  }
  return genes;
}

}  // namespace

TaskSpace::Point mutate(const TaskSpace& space, const TaskSpace::Point& parent, std::mt19937_64& random) {
  const std::vector<autotune::Parameter>& holes = space.holes_of(parent.sketch).parameters();
  const std::vector<rules::HoleRole>& roles = space.roles_of(parent.sketch);
  std::vector<double> weights(holes.size());
  for (size_t hole = 0; hole < holes.size(); ++hole) {
    if (holes[hole].values.size() > 1) weights[hole] = mutation_weight(roles[hole].kind);
  }
  if (std::ranges::count(weights, 0) == std::ssize(weights)) return parent;

  const size_t hole = std::discrete_distribution<size_t>(weights.begin(), weights.end())(random);
  autotune::Point wanted = parent.holes;
  wanted[hole] = moved(wanted[hole], holes[hole].values.size(), random);
  const std::vector<size_t> levels = other_levels(roles, hole);
  if (!levels.empty() && chance(kFactorMoveChance, random)) {
    const size_t level = levels[random() % levels.size()];
    const double factor = value_at(holes[hole], parent.holes[hole]) / value_at(holes[hole], wanted[hole]);
    wanted[level] = position_nearest(holes[level], value_at(holes[level], wanted[level]) * factor);
  }
  return {parent.sketch, space.holes_of(parent.sketch).nearest(wanted, hole)};
}

TaskSpace::Point cross(const TaskSpace& space, const TaskSpace::Point& parent, const TaskSpace::Point& donor,
                       std::mt19937_64& random) {
  std::vector<std::vector<size_t>> genes = genes_of(space.roles_of(parent.sketch));
  if (genes.size() < 2) return parent;
  std::ranges::shuffle(genes, random);
  genes.resize(1 + (random() % (genes.size() - 1)));

  const std::vector<autotune::Parameter>& holes = space.holes_of(parent.sketch).parameters();
  const std::vector<autotune::Parameter>& offered = space.holes_of(donor.sketch).parameters();
  autotune::Point wanted = parent.holes;
  for (const std::vector<size_t>& gene : genes) {
    for (const size_t hole : gene) {
      const auto same = std::ranges::find(offered, holes[hole].name, &autotune::Parameter::name);
      if (same == offered.end()) continue;
      const autotune::Value value = same->values[donor.holes[same - offered.begin()]];
      wanted[hole] = holes[hole].values.position_of(value).value_or(wanted[hole]);
    }
  }
  return {parent.sketch, space.holes_of(parent.sketch).nearest(wanted)};
}

}  // namespace lw::search
