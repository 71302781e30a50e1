#include "session/engine/lower_variant.h"

#include <algorithm>

#include "compiler/lower/guarded_program.h"
#include "compiler/rules/derive.h"
#include "frontend/ops/variants.h"

namespace lw::engine {

lower::Program lower_variant(const Computation& written, const Computation& variant, const Schedule& schedule,
                             const Target& target) {
  lower::Program program = lower::lower(variant, schedule, target);
  // A GPU's launches cannot depend on one another's results, and it runs a variant only if one is named.
  const std::optional<Computation> guard =
      &variant == &written || target.gpu ? std::nullopt : ops::guard_of(written, variant);
  if (!guard) return program;
  // Shapes that share the variant's packed weights must pack the fallback's alike too.
  const Schedule fallback = rules::compact_schedule(written, target, widest_panel(schedule));
  return lower::guarded_program(lower::lower(*guard, rules::default_schedule(*guard, target), target),
                                std::move(program), lower::lower(written, fallback, target));
}

int64_t widest_panel(const Schedule& schedule) {
  int64_t widest = 0;
  for (const Step& step : schedule) {
    if (const auto* pack = std::get_if<step::Pack>(&step))
      widest = std::max(widest, pack->width.as_integer().value_or(0));
  }
  return widest;
}

}  // namespace lw::engine
