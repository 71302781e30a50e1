#pragma once

#include <map>
#include <memory>

#include "frontend/rewrite/egraph/rule.h"
#include "frontend/rewrite/guided/term_sketch.h"

namespace lw::rise {

/// Maps a term to an equal one, or fails. It is a call of a combinator, a rule, a definition or a parameter.
struct Strategy {
  std::string name;
  std::vector<Strategy> arguments;
  /// Makes it a size, which only an argument can be.
  std::optional<Size> size;
  /// Of `is`.
  std::optional<TermSketch> sketch;
};

/// The strategies that have names.
class Strategies {
 public:
  /// Those that every program has, such as `topDown` and `tile`.
  Strategies();

  /// Reads `NAME(PARAMETERS) = STRATEGY`, which may call itself.
  void read_definition(Reader& reader, const SketchNames& names, std::span<const Rule> rules);
  [[nodiscard]] Strategy read(Reader& reader, const SketchNames& names, std::span<const Rule> rules) const;

  /// Whether it is a strategy or a combinator.
  [[nodiscard]] bool has(std::string_view name) const;

  struct Outcome {
    std::optional<Term> term;
    /// How often each rule was applied, in attempts that failed later too.
    std::map<std::string, int64_t> rewrites;
  };
  /// Throws Error if it runs for too long or calls itself too deeply.
  [[nodiscard]] Outcome apply(const Strategy& strategy, const Term& term, std::span<const Rule> rules,
                              DType number, double seconds) const;

  struct Definition {
    std::vector<std::string> parameters;
    Strategy body;
  };
  using Definitions = std::map<std::string, Definition, std::less<>>;

 private:
  Definitions definitions_;
};

}  // namespace lw::rise
