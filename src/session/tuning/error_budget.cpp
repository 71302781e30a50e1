#include "session/tuning/error_budget.h"

#include <algorithm>
#include <limits>
#include <optional>

namespace lw::tuning {

std::vector<LayerOption> spend(double budget, const std::vector<std::vector<LayerOption>>& layers) {
  // A smaller gain may be the timer's noise.
  constexpr double kLeastGain = 1.03;
  std::vector<LayerOption> chosen;
  chosen.reserve(layers.size());
  for (const std::vector<LayerOption>& options : layers)
    chosen.push_back(std::ranges::min(options, {}, &LayerOption::squared_error));
  // This is the greedy solution of a knapsack: each move is the affordable one that saves most for its error.
  while (true) {
    std::optional<std::pair<size_t, LayerOption>> best;
    double best_rate = 0;
    for (size_t layer = 0; layer < layers.size(); ++layer) {
      for (const LayerOption& option : layers[layer]) {
        const double cost = option.squared_error - chosen[layer].squared_error;
        if (!(cost <= budget) || option.ms * kLeastGain >= chosen[layer].ms) continue;
        const double rate =
            (chosen[layer].ms - option.ms) / std::max(cost, std::numeric_limits<double>::min());
        if (rate <= best_rate) continue;
        best = {layer, option};
        best_rate = rate;
      }
    }
    if (!best) return chosen;
    budget -= best->second.squared_error - chosen[best->first].squared_error;
    chosen[best->first] = best->second;
  }
}

}  // namespace lw::tuning
