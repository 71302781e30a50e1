#pragma once

#include <map>

#include "frontend/rewrite/language/syntax.h"
#include "frontend/rewrite/language/term.h"

namespace lw::rise {

/// What the statements so far have named.
class Globals {
 public:
  /// With the definitions that every program has, such as `dot`.
  Globals();

  /// A size, a hole or an input. It hides any earlier name from what follows.
  void define(std::string_view name, const Term& leaf);
  /// `reader` must outlive this. Refuses a definition that uses an unknown name.
  void define(std::string_view name, Syntax definition, const Reader& reader);

  /// Applies every function, and infers every type. Each array of the result has a whole, positive length
  /// at `sizes`, unless it depends on a name that has no value there.
  [[nodiscard]] Term program(const Syntax& syntax, const Reader& reader, DType number,
                             const SizeValues& sizes) const;
  /// The same without types, for a side of a rule.
  [[nodiscard]] Term pattern(const Syntax& syntax, const Reader& reader) const;

  struct Binding;

 private:
  /// Oldest first. Each may use only those before it.
  std::vector<std::shared_ptr<const Binding>> bindings_;
  std::multimap<std::string_view, size_t> positions_;

  friend class Normaliser;
};

}  // namespace lw::rise
