#pragma once

#include <variant>

#include "frontend/rewrite/guided/saturate.h"
#include "frontend/rewrite/language/declarations.h"
#include "frontend/rewrite/strategies/strategy.h"

namespace lw::rise {

struct WrittenStrategy {
  Strategy strategy;
  std::string text;
};

/// What a .rise file says.
struct Source {
  Declarations declarations;
  Term program{{Primitive::Input}};
  /// The built-in ones, then the file's.
  std::vector<Rule> rules = built_in_rules();
  std::map<std::string, TermSketch, std::less<>> sketches;
  Strategies strategies;

  /// Its `guide` and `apply` lines, in order.
  std::vector<std::variant<Guide, WrittenStrategy>> moves;
  std::optional<Guide> goal;
  /// Whether the loops of the rewritten term are to be dropped.
  bool autoschedule = false;
};

/// Those of `sizes` that the text declares take the place of its values. Errors are as for kernel text.
Source parse_source(std::string_view text, std::string_view origin,
                    const std::map<std::string, int64_t>& sizes = {});

// These two may use the source's names.
Guide parse_guide(std::string_view text, const Source& source);
WrittenStrategy parse_strategy(std::string_view text, const Source& source);

}  // namespace lw::rise
