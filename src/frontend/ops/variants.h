#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/computation.h"

namespace lw::ops {

/// Another algorithm for a computation, which may round a little differently. Users store schedules that name
/// a variant and its stages, so a change to those stages needs a new name.
struct Variant {
  std::string name;
  Computation computation;
  /// From the same inputs, one bool: whether the algorithm is accurate for these values. Where it is not, the
  /// computation as written runs.
  Computation guard;
  /// The tensor of the computation as written that it works out in another way.
  Symbol replaces;
};

/// Whether a product of f32 may be split into several of bf16. Only a target with AMX gains by that.
enum class Splitting : std::uint8_t { No, Yes };

/// `computation` has canonical names, as each variant does.
std::vector<Variant> variants_of(const Computation& computation, Splitting splitting = Splitting::Yes);

/// The computation, followed by those of its variants whose rounding decides nothing in it.
Task with_variants(Computation computation, Splitting splitting = Splitting::No);
/// The same with all of them, for a computation whose result is rounded within a tolerance.
Task with_all_variants(Computation computation, Splitting splitting);

/// Nothing unless `variant` is among the variants of `written`.
std::optional<Computation> guard_of(const Computation& written, const Computation& variant);

}  // namespace lw::ops
