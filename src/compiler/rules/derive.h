#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/computation.h"
#include "compiler/schedule/loop_tree.h"
#include "compiler/schedule/sketch.h"
#include "compiler/target/target.h"

namespace lw::rules {

/// What the layout of a product's packed weights is chosen for.
enum class Packing : std::uint8_t {
  ForThisShape,
  /// It depends on the weights alone, so that kernels for any number of rows share one copy.
  ForAllShapes,
};

class Draft;

/// What a hole decides, for the search to mutate and cross by.
struct HoleRole {
  enum class Kind : std::uint8_t { Tile, Parallel, Vector, Unroll, Location, Other };

  Kind kind = Kind::Other;
  /// The stage that it schedules.
  Symbol stage;
  /// Equal for the levels of one loop's tiling, between which a factor can move. Empty for other holes.
  Symbol tiled_loop;
};

struct DerivedSketch {
  Sketch sketch;
  /// The point of the sketch's space that the analytic model likes best.
  autotune::Point suggested;
  /// That model's cycles for the point; 0 if it does not cover all the rules that made the sketch.
  double estimated_cycles = 0;
  /// For each hole; empty for a user's template.
  std::vector<HoleRole> roles;
  /// The names of the rules that made it.
  std::vector<std::string> rules;
};

/// A derivation rule looks at one stage. It returns nothing if its condition fails, and otherwise a draft
/// for each way in which it can schedule the stage.
struct Rule {
  std::string name;
  std::function<std::vector<Draft>(const Draft& draft, const Block& block)> apply;
};

inline constexpr size_t kMaxSketchesOfAddedRule = 16;

bool is_built_in_rule(std::string_view name);

/// Applies the derivation rules. There is at least one sketch, and the default one comes first. Every point
/// is a legal schedule, unless one of `added` has made its sketch.
std::vector<DerivedSketch> derive_sketches(const Computation& computation, const Target& target,
                                           std::span<const Rule> added = {});

/// The stages that the default schedule has left once it has inlined and folded tables.
Draft prepared_draft(const Computation& computation, const Target& target);

/// The steps that complete a prepared draft. They keep to any groups that have been planned for it.
Schedule completed_schedule(Draft prepared);

/// The default schedule for code that is hardly ever run, such as a variant's fallback. It is quicker to
/// compile.
Schedule compact_schedule(const Computation& computation, const Target& target);

/// What runs when nothing is tuned: the suggested point of the first sketch.
Schedule default_schedule(const Computation& computation, const Target& target,
                          Packing packing = Packing::ForThisShape);

}  // namespace lw::rules
