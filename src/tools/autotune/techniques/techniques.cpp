#include "tools/autotune/techniques/techniques.h"

#include <fmt/format.h>

#include <array>

#include "support/base/error.h"

namespace loopwright::autotune {
namespace {

std::vector<std::shared_ptr<Technique>> local_searches() {
  return {simulated_annealing(), differential_evolution(), pattern_search(), torczon(), nelder_mead()};
}

struct Named {
  const char* name;
  std::unique_ptr<Technique> (*make)();
};

constexpr std::array kTechniques{
    Named{"model-guided", model_guided},
    Named{"exhaustive", exhaustive},
    Named{"random", random_search},
    Named{"simulated-annealing", simulated_annealing},
    Named{"differential-evolution", differential_evolution},
    Named{"pattern-search", pattern_search},
    Named{"torczon", torczon},
    Named{"nelder-mead", nelder_mead},
    Named{"round-robin", [] { return round_robin(local_searches()); }},
    Named{"auc-bandit", [] { return auc_bandit(local_searches()); }},
};

}  // namespace

std::unique_ptr<Technique> make_technique(const std::string& name) {
  for (const Named& technique : kTechniques) {
    if (name == technique.name) return technique.make();
  }
  lw::fail("there is no technique \"{}\"; choose one of {}", name, fmt::join(technique_names(), ", "));
}

std::vector<std::string> technique_names() {
  std::vector<std::string> names;
  names.reserve(kTechniques.size());
  for (const Named& technique : kTechniques) names.emplace_back(technique.name);
  return names;
}

}  // namespace loopwright::autotune
