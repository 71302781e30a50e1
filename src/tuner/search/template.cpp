#include "tuner/search/template.h"

#include <algorithm>

#include "compiler/lower/lower.h"
#include "support/base/error.h"

namespace lw::search {
namespace {

constexpr std::uint64_t kMaxPointsTried = 1000;

}  // namespace

std::optional<std::string> refusal_of(const Computation& computation, const Schedule& schedule,
                                      const Target& target) {
  try {
    lower::lower(computation, schedule, target);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

autotune::Point first_legal_point(const Computation& computation, const Sketch& sketch,
                                  const Target& target) {
  const autotune::Space& space = sketch.space;
  const std::uint64_t tried = std::min(space.size().exact().value_or(UINT64_MAX), kMaxPointsTried);
  std::string first_refusal;
  for (std::uint64_t index = 0; index < tried; ++index) {
    autotune::Point holes = space.at(index);
    const std::optional<std::string> refusal = refusal_of(computation, sketch.fill(holes), target);
    if (!refusal) return holes;
    if (index == 0) first_refusal = fmt::format("with {}: {}", space.configuration(holes).text(), *refusal);
  }
  if (tried == space.size()) fail("no point of the template is legal; {}", first_refusal);
  fail("none of the first {} points of the template is legal; {}", tried, first_refusal);
}

}  // namespace lw::search
