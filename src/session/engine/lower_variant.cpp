#include "session/engine/lower_variant.h"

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

  const Schedule fallback = rules::compact_schedule(written, target);
  return lower::guarded_program(lower::lower(*guard, rules::default_schedule(*guard, target), target),
                                std::move(program), lower::lower(written, fallback, target));
}

}  // namespace lw::engine
