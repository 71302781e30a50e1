#pragma once

#include <memory>

#include "loopwright/autotune/technique.h"

namespace loopwright::autotune {

std::unique_ptr<Technique> model_guided();
std::unique_ptr<Technique> exhaustive();
std::unique_ptr<Technique> random_search();
std::unique_ptr<Technique> simulated_annealing();
std::unique_ptr<Technique> differential_evolution();
std::unique_ptr<Technique> pattern_search();
std::unique_ptr<Technique> torczon();
std::unique_ptr<Technique> nelder_mead();

}  // namespace loopwright::autotune
