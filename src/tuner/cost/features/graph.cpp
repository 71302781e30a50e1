// The Local Degree Profile (Cai and Wang), by which TenSet tells workloads apart.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "tuner/cost/features/groups.h"

namespace lw::cost {
namespace {

constexpr size_t kBins = 32;
constexpr double kTopOfBins = 10;
constexpr std::array<std::string_view, 5> kStatistics{"degree", "least", "most", "spread", "mean"};

using Neighbours = std::map<Symbol, std::set<Symbol>>;

Neighbours graph_of(const LoopTree& tree) {
  Neighbours graph;
  for (const PlacedBlock& placed : tree.blocks()) {
    const Stage& stage = placed.block->stage;
    for (const Expr& load : stage.loads()) {
      graph[stage.name()].insert(load.name());
      graph[load.name()].insert(stage.name());
    }
  }
  return graph;
}

std::array<double, kStatistics.size()> profile_of(const std::set<Symbol>& neighbours,
                                                  const Neighbours& graph) {
  const auto count = static_cast<double>(neighbours.size());
  double least = kTopOfBins;
  double most = 0;
  double mean = 0;
  double mean_square = 0;
  for (const Symbol neighbour : neighbours) {
    const double degree = std::log(static_cast<double>(graph.at(neighbour).size()));
    least = std::min(least, degree);
    most = std::max(most, degree);
    mean += degree / count;
    mean_square += degree * degree / count;
  }
  return {std::log(count), least, most, std::sqrt(std::max(mean_square - (mean * mean), 0.0)), mean};
}

}  // namespace

void add_graph(Row& row, const LoopTree& tree) {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all(kStatistics.size() * kBins);
    for (size_t i = 0; i < all.size(); ++i) all[i] = fmt::format("{}{}", kStatistics[i / kBins], i % kBins);
    return all;
  }();
  std::vector<double> counts(names.size());
  const Neighbours graph = graph_of(tree);
  for (const auto& [tensor, neighbours] : graph) {
    const auto profile = profile_of(neighbours, graph);
    for (size_t i = 0; i < profile.size(); ++i)
      ++counts[(i * kBins) + std::min(static_cast<size_t>(profile[i] / kTopOfBins * kBins), kBins - 1)];
  }
  row.group("graph");
  for (size_t i = 0; i < names.size(); ++i) row.plain(names[i], counts[i]);
}

}  // namespace lw::cost
